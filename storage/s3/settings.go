package s3

import (
	"cmp"
	"crypto/md5" //nolint:gosec // S3 names a customer's key by it
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// S3's own limits.
const (
	minPartSize    = 5 << 20
	maxPartSize    = 5 << 30
	maxDeleteBatch = 1000
)

// settings are the properties that are particular to S3.
type settings struct {
	endpoint, proxy                  *url.URL
	pathStyle, virtualHosts          bool
	anonymous, accelerate, dualStack bool
	connectTimeout, replyTimeout     time.Duration
	retries                          int // -1 if not set
	minWait, maxWait                 time.Duration

	partSize     int64
	stagingDir   string
	checksums    bool
	acl          types.ObjectCannedACL
	storageClass types.StorageClass
	tags         *string
	encryption

	deletes     bool
	deleteBatch int
}

// encryption holds the headers for server-side encryption.
type encryption struct {
	sse                                   types.ServerSideEncryption
	kmsKey                                *string
	customAlgorithm, customKey, customMD5 *string
}

func readSettings(properties map[string]string) (*settings, error) {
	p := &parser{properties: properties}
	s := &settings{
		endpoint:       p.url("s3.endpoint"),
		proxy:          p.url("s3.proxy-uri"),
		pathStyle:      p.flag("s3.path-style-access", false),
		virtualHosts:   p.flag("s3.force-virtual-addressing", false),
		anonymous:      p.flag("s3.anonymous", false),
		accelerate:     p.flag("s3.acceleration-enabled", false),
		dualStack:      p.flag("s3.dualstack-enabled", false),
		connectTimeout: p.duration("s3.connect-timeout", time.Second, 10*time.Second),
		replyTimeout:   p.duration("s3.request-timeout", time.Second, time.Minute),
		retries:        int(p.number("s3.retry.num-retries", -1, 0, 1000)),
		minWait:        p.duration("s3.retry.min-wait-ms", time.Millisecond, 25*time.Millisecond),
		maxWait:        p.duration("s3.retry.max-wait-ms", time.Millisecond, 20*time.Second),
		partSize:       p.number("s3.multipart.part-size-bytes", minPartSize, minPartSize, maxPartSize),
		stagingDir:     properties["s3.staging-dir"],
		checksums:      p.flag("s3.checksum-enabled", false),
		acl:            types.ObjectCannedACL(properties["s3.acl"]),
		storageClass:   types.StorageClass(properties["s3.write.storage-class"]),
		tags:           p.tags("s3.write.tags."),
		encryption:     p.encryption(),
		deletes:        p.flag("s3.delete-enabled", true),
		deleteBatch:    int(p.number("s3.delete.batch-size", maxDeleteBatch, 1, maxDeleteBatch)),
	}
	s.virtualHosts = s.virtualHosts || properties["s3.path-style-access"] != "" && !s.pathStyle
	if p.flag("s3.remote-signing-enabled", false) && properties["s3.access-key-id"] == "" {
		p.refuse("s3.remote-signing-enabled", "is not supported: have the catalog vend credentials, or set it to false and use your own")
	}
	return s, errors.Join(p.errs...)
}

// A parser gathers what is wrong with properties. It never repeats a value,
// which may be a secret.
type parser struct {
	properties map[string]string
	errs       []error
}

func (p *parser) refuse(key, why string) { p.errs = append(p.errs, fmt.Errorf("%s %s", key, why)) }

func (p *parser) flag(key string, unset bool) bool {
	value, err := strconv.ParseBool(cmp.Or(p.properties[key], strconv.FormatBool(unset)))
	if err != nil {
		p.refuse(key, "must be true or false")
	}
	return value
}

func (p *parser) number(key string, unset, least, most int64) int64 {
	if p.properties[key] == "" {
		return unset
	}
	value, err := strconv.ParseInt(p.properties[key], 10, 64)
	if err != nil || value < least || value > most {
		p.refuse(key, fmt.Sprintf("must be a whole number from %d to %d", least, most))
	}
	return value
}

func (p *parser) duration(key string, unit, unset time.Duration) time.Duration {
	if p.properties[key] == "" {
		return unset
	}
	units, err := strconv.ParseFloat(p.properties[key], 64)
	if valid := err == nil && units > 0 && units*unit.Hours() <= 24; !valid {
		p.refuse(key, "must be a number above zero, and at most a day")
	}
	return time.Duration(units * float64(unit))
}

func (p *parser) url(key string) *url.URL {
	text := p.properties[key]
	if text == "" {
		return nil
	}
	if !strings.Contains(text, "://") {
		text = "https://" + text // as PyIceberg reads it
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		p.refuse(key, "must be a URL, such as https://host:9000")
	} else if parsed.User != nil && key == "s3.endpoint" {
		p.refuse(key, "must not hold credentials: set s3.access-key-id and s3.secret-access-key")
	}
	return parsed
}

func (p *parser) tags(prefix string) *string {
	tags := url.Values{}
	for key, value := range p.properties {
		if tag, ok := strings.CutPrefix(key, prefix); ok {
			tags.Set(tag, value)
		}
	}
	return optional(tags.Encode())
}

func (p *parser) encryption() encryption {
	key := p.properties["s3.sse.key"]
	switch strings.ToLower(p.properties["s3.sse.type"]) {
	case "", "none":
	case "s3":
		return encryption{sse: types.ServerSideEncryptionAes256}
	case "kms":
		return encryption{sse: types.ServerSideEncryptionAwsKms, kmsKey: optional(key)}
	case "dsse-kms":
		return encryption{sse: types.ServerSideEncryptionAwsKmsDsse, kmsKey: optional(key)}
	case "custom":
		raw, err := base64.StdEncoding.DecodeString(key)
		if err != nil || len(raw) != 32 {
			p.refuse("s3.sse.key", "must be 256 bits in base64 when s3.sse.type is custom")
		}
		sum := md5.Sum(raw) //nolint:gosec // see the import
		digest := cmp.Or(p.properties["s3.sse.md5"], base64.StdEncoding.EncodeToString(sum[:]))
		return encryption{customAlgorithm: aws.String("AES256"), customKey: &key, customMD5: &digest}
	default:
		p.refuse("s3.sse.type", "must be none, s3, kms, dsse-kms or custom")
	}
	return encryption{}
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
