package s3

import (
	"cmp"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"github.com/lakekit/lakekit/internal/awsconfig"
)

const defaultAttempts = 10

func newClient(s *settings, properties map[string]string) (*s3.Client, *renewedKeys, error) {
	cfg, err := awsconfig.Load(context.Background(), properties, "s3")
	if err != nil {
		return nil, nil, err
	}
	keys := newRenewedKeys(cfg.Credentials, properties)
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Region = cmp.Or(o.Region, "us-east-1") // until a bucket tells its own
		o.Credentials = keys
		if s.anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
		if s.endpoint != nil {
			o.BaseEndpoint = aws.String(s.endpoint.String())
		}
		// Few compatible servers have a host name for each bucket.
		o.UsePathStyle = s.pathStyle || o.BaseEndpoint != nil && !s.virtualHosts
		o.UseAccelerate = s.accelerate
		if s.dualStack {
			o.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
		}
		// Nor do they all know the SDK's newer checksums.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1 // "Expect: 100-continue" costs a round trip
		o.RetryMaxAttempts = cmp.Or(s.retries+1, o.RetryMaxAttempts, defaultAttempts)
		o.Retryer = retry.NewStandard(s.retrying)
		o.HTTPClient = s.httpClient(o.HTTPClient)
	}), keys, nil
}

func (s *settings) retrying(o *retry.StandardOptions) {
	// The SDK's shared allowance of retries runs out just when a scan is throttled.
	o.RateLimiter = ratelimit.None
	o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
		wait := min(s.minWait<<min(max(attempt-1, 0), 15), s.maxWait)
		return wait/2 + rand.N(wait/2+1), nil
	})
	o.Retryables = append(o.Retryables, retry.IsErrorRetryableFunc(func(err error) aws.Ternary {
		_, garbled := errors.AsType[*smithy.DeserializationError](err)
		if garbled || errors.Is(err, io.ErrUnexpectedEOF) ||
			statusOf(err) == http.StatusTooManyRequests || codeOf(err) == "ConditionalRequestConflict" {
			return aws.TrueTernary
		}
		return aws.UnknownTernary
	}))
}

// codeOf returns S3's name for an error, if it gave one.
func codeOf(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

func replyOf(err error) *http.Response {
	if failed, ok := errors.AsType[*awshttp.ResponseError](err); ok && failed.Response != nil && failed.Response.Response != nil {
		return failed.Response.Response
	}
	return &http.Response{}
}

func statusOf(err error) int { return replyOf(err).StatusCode }
