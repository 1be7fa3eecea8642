package wording

import (
	"regexp"
	"sync"
)

const (
	redacted = "xxxxx"
	// secretWords are the parts of a name that mark its value as a secret.
	secretWords = `(?i:password|secret|token|credential|access-key|account[.-]?key|connection-string|cryption-key|sse\.key|jsonkey|\bsig\b)`
)

var (
	secretName    = compiledOnUse(secretWords)
	secretSetting = compiledOnUse(`(` + secretWords + `[\w.-]*=)[^&\s"]+`)
	uriPassword   = compiledOnUse(`(://[^:/@\s]*:)\S*@`)
)

func compiledOnUse(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// Redact hides the secrets in any URI or setting that a message repeats.
func Redact(text string) string {
	text = uriPassword().ReplaceAllString(text, "${1}"+redacted+"@")
	return secretSetting().ReplaceAllString(text, "${1}"+redacted)
}

// RedactProperties returns a copy of properties that is fit to show.
func RedactProperties(properties map[string]string) map[string]string {
	safe := make(map[string]string, len(properties))
	for key, value := range properties {
		if safe[key] = Redact(value); secretName().MatchString(key) {
			safe[key] = redacted
		}
	}
	return safe
}
