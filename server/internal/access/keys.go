package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
)

const (
	minSecretLength   = 32
	minSecretVariety  = 8
	maxNameLength     = 64
	lettersAndDigits  = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	secretPunctuation = "-._+/=" // with "~", those of a bearer token in RFC 6750
	namePunctuation   = "-._@"

	// issuedPrefix has a character that no secret has, so the two cannot be confused.
	issuedPrefix = "lakekit~"
	// IssuedLifetime is long because Java stops renewing for good after one failed round.
	IssuedLifetime = 12 * time.Hour
)

// Keys are the secrets that a server knows. The zero Keys are empty. Once all are
// added, they are safe for concurrent use.
type Keys struct{ keys []key }

type key struct {
	Principal
	// digest stands in for the secret. Comparing digests takes the same time whatever
	// a guess's length.
	digest [sha256.Size]byte
}

// Empty reports whether there are no keys, so that everybody is let in.
func (k *Keys) Empty() bool { return len(k.keys) == 0 }

// Add lets a secret's holder in as p. Its errors repeat nothing that they were given,
// as a secret may be in the wrong field.
func (k *Keys) Add(p Principal, secret string) error {
	added := key{Principal{p.Name, slices.Clone(p.Read), slices.Clone(p.Write)}, sha256.Sum256([]byte(secret))}
	granted := slices.Concat(p.Read, p.Write)
	switch {
	case p.Name == "" || len(p.Name) > maxNameLength || strings.Trim(p.Name, lettersAndDigits+namePunctuation) != "":
		return fmt.Errorf("a name has 1 to %d letters, digits and %s", maxNameLength, namePunctuation)
	case strings.Trim(secret, lettersAndDigits+secretPunctuation) != "":
		return fmt.Errorf("a token has only letters, digits and %s", secretPunctuation)
	case len(secret) < minSecretLength || variety(secret) < minSecretVariety || secret == p.Name:
		return fmt.Errorf("the token is too easy to guess: it needs %d random characters or more, as from 'openssl rand -hex 32'", minSecretLength)
	case len(granted) == 0:
		return errors.New("the token may neither read nor write")
	case slices.ContainsFunc(granted, func(namespace string) bool { return catalog.CheckNamespace(namespace) != nil }):
		return errors.New("a namespace is empty, or not valid")
	case slices.ContainsFunc(granted, func(namespace string) bool { return namespace != Everything && strings.Contains(namespace, "*") }):
		return errors.New("a namespace takes no wildcard: a right to one covers those below it")
	case slices.ContainsFunc(k.keys, func(other key) bool { return other.digest == added.digest }):
		return errors.New("the same token was given before")
	}
	k.keys = append(k.keys, added)
	return nil
}

func variety(secret string) int {
	characters := []byte(secret)
	slices.Sort(characters)
	return len(slices.Compact(characters))
}

// bySecret finds a secret's key, provided that the name, if one is given, is its own.
func (k *Keys) bySecret(name, secret string) *key {
	digest := sha256.Sum256([]byte(secret))
	var found *key
	for i := range k.keys {
		if subtle.ConstantTimeCompare(digest[:], k.keys[i].digest[:]) == 1 {
			found = &k.keys[i]
		}
	}
	if found == nil || name != "" && name != found.Name {
		return nil
	}
	return found
}

// byToken finds the key of a secret, or of a token that was issued for it and still holds.
func (k *Keys) byToken(token string, now time.Time) *key {
	claims, issued := strings.CutPrefix(token, issuedPrefix)
	if !issued {
		return k.bySecret("", token)
	}
	name, claims, _ := strings.Cut(claims, "~")
	seconds, _, _ := strings.Cut(claims, "~")
	expires, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil || expires <= now.Unix() {
		return nil
	}
	for i := range k.keys { // a name has two keys while its secret is being replaced
		if key := &k.keys[i]; key.Name == name && hmac.Equal([]byte(token), []byte(key.issue(expires))) {
			return key
		}
	}
	return nil
}

// issue signs a token with the key itself. So no server needs to remember it, and it
// ends when the key is removed.
func (k *key) issue(expires int64) string {
	claims := issuedPrefix + k.Name + "~" + strconv.FormatInt(expires, 10) + "~"
	mac := hmac.New(sha256.New, k.digest[:])
	mac.Write([]byte(claims))
	return claims + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
