package rest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/lakekit/lakekit/internal/awsconfig"
)

// newSigner returns a function that signs requests as AWS's services and gateways expect.
func newSigner(ctx context.Context, properties map[string]string) (func(*http.Request, []byte) error, error) {
	config, err := awsconfig.Load(ctx, properties, "rest")
	if err != nil {
		return nil, err
	}
	if config.Region == "" {
		return nil, errors.New("SigV4 needs a region: set rest.signing-region")
	}
	signer, service := v4.NewSigner(), cmp.Or(properties["rest.signing-name"], "execute-api")
	return func(req *http.Request, body []byte) error {
		keys, err := config.Credentials.Retrieve(req.Context())
		if err != nil {
			return fmt.Errorf("get AWS credentials to sign with: %w", err)
		}
		if token := req.Header.Get("Authorization"); token != "" { // where Java moves it
			req.Header.Set("Original-Authorization", token)
			req.Header.Del("Authorization")
		}
		hash := fmt.Sprintf("%x", sha256.Sum256(body))
		req.Header.Set("X-Amz-Content-Sha256", hash)
		return signer.SignHTTP(req.Context(), keys, req, hash, service, config.Region, time.Now())
	}, nil
}
