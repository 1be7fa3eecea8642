package glue

import (
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awsglue "github.com/aws/aws-sdk-go-v2/service/glue"
	"github.com/aws/smithy-go"

	"github.com/lakekit/lakekit/catalog"
)

// Glue's error codes.
const (
	notFound      = "EntityNotFoundException"
	alreadyExists = "AlreadyExistsException"
	staleVersion  = "ConcurrentModificationException"
	throttled     = "ThrottlingException"
	badSignature  = "InvalidSignatureException"
)

// refusals prove that a request changed nothing. A status of 400 alone does not,
// since Glue reports its own time-outs that way.
var refusals = []string{
	notFound, alreadyExists, staleVersion, throttled, badSignature,
	"AccessDeniedException", "ExpiredTokenException", "UnrecognizedClientException",
	"InvalidInputException", "ValidationException", "ResourceNumberLimitExceededException",
}

func codeOf(err error) string {
	if failure, ok := errors.AsType[smithy.APIError](err); ok {
		return failure.ErrorCode()
	}
	return ""
}

// onlyIfThrottled is the retry policy of every write. If the SDK resent a request
// whose reply was lost, Glue would refuse the copy, and a change that was made
// would be reported as refused.
func onlyIfThrottled(o *awsglue.Options) {
	o.Retryer = retry.NewStandard(func(r *retry.StandardOptions) {
		r.Retryables = []retry.IsErrorRetryable{retry.RetryableErrorCode{Codes: map[string]struct{}{throttled: {}}}}
	})
}

// scrubbed drops Glue's account of a bad signature, which quotes the session token.
func scrubbed(err error) error {
	if codeOf(err) == badSignature {
		return errors.New("the request's signature was refused by Glue: check the secret key, the region and the clock")
	}
	return err
}

// outcome makes the error of a write match [catalog.ErrNotApplied] or [catalog.ErrUnknown].
func outcome(err error) error {
	switch {
	case err == nil:
		return nil
	case slices.Contains(refusals, codeOf(err)):
		return notApplied(scrubbed(err))
	}
	return fmt.Errorf("%w: %w", catalog.ErrUnknown, err)
}

func notApplied(err error) error { return fmt.Errorf("%w: %w", catalog.ErrNotApplied, err) }
