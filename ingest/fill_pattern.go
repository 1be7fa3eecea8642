package ingest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A namePattern is [Options.FromName], compiled.
type namePattern struct {
	text    string
	columns []string
	// A name has one reading if its parts are the same whether they take as
	// little as they can or as much.
	least, most *regexp.Regexp
}

// patternToken finds {column}, {column:width}, a star, a stray brace, or plain text.
var patternToken = regexp.MustCompile(`\{([^{}:]+)(?::([1-9][0-9]{0,2}))?\}|[*{}]|[^*{}]+`)

func parseNamePattern(text string) (*namePattern, error) {
	p := &namePattern{text: text}
	var expression strings.Builder
	for _, token := range patternToken.FindAllStringSubmatch(text, -1) {
		switch whole, name, width := token[0], token[1], token[2]; {
		case name != "":
			p.columns = append(p.columns, name)
			if width == "" {
				width = "1,"
			}
			expression.WriteString("([^/]{" + width + "})")
		case whole == "*":
			expression.WriteString("[^/]*")
		case whole == "{" || whole == "}":
			return nil, fmt.Errorf("the pattern %q has a brace that is not part of {column} or {column:width}", text)
		default:
			expression.WriteString(regexp.QuoteMeta(whole))
		}
	}
	if p.columns == nil {
		return nil, fmt.Errorf("the pattern %q has no {column}", text)
	}
	var err error
	if p.most, err = regexp.Compile("(?:^|/)" + expression.String() + "$"); err == nil {
		p.least, err = regexp.Compile("(?U)" + p.most.String())
	}
	if err != nil {
		return nil, fmt.Errorf("the pattern %q: %w", text, err)
	}
	return p, nil
}

// values returns what the end of a location gives each of the pattern's columns.
func (p *namePattern) values(location string) ([]string, error) {
	for _, name := range []string{strings.TrimSuffix(location, ".gz"), location} {
		least, most := p.least.FindStringSubmatch(name), p.most.FindStringSubmatch(name)
		switch {
		case least == nil:
		case slices.Equal(least, most):
			return least[1:], nil
		default:
			return nil, fmt.Errorf("its name fits the pattern %q in more than one way, as %q and as %q; give a part its width, as in {%s:%d}",
				p.text, least[1:], most[1:], p.columns[len(p.columns)-1], len([]rune(most[len(most)-1])))
		}
	}
	return nil, fmt.Errorf("its name does not match the pattern %q", p.text)
}
