package awsconfig

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/aws-sdk-go-v2/service/sts/types"
	"github.com/aws/smithy-go/logging"
)

// Load returns the settings for the service whose properties start with prefix,
// such as "s3" or "glue". Its own properties win over those under "client".
// The endpoint is left to the caller, and the region may be empty.
func Load(ctx context.Context, properties map[string]string, prefix string) (aws.Config, error) {
	get := func(name string) string { return cmp.Or(properties[prefix+"."+name], properties["client."+name]) }
	options := []func(*config.LoadOptions) error{
		config.WithLogger(logging.Nop{}),
		config.WithRegion(cmp.Or(properties[prefix+".signing-region"], get("region"), properties["client.assume-role.region"])),
		config.WithSharedConfigProfile(get("profile-name")),
	}
	keys, err := Keys(properties, prefix)
	if err != nil {
		return aws.Config{}, err
	}
	if keys.HasKeys() {
		options = append(options, config.WithCredentialsProvider(credentials.StaticCredentialsProvider{Value: keys}))
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		// Not wrapped: a missing file of settings is not a table's missing file.
		return aws.Config{}, fmt.Errorf("load the AWS settings: %s", err.Error())
	}
	if role := cmp.Or(get("role-arn"), properties["client.assume-role.arn"]); role != "" {
		cfg.Credentials, err = assumeRole(cfg, role, get("role-session-name"), properties)
	}
	return cfg, err
}

// Keys returns the credentials that the properties hold for a service, if any.
// They are taken as a set, since a token belongs to its keys.
func Keys(properties map[string]string, prefix string) (aws.Credentials, error) {
	for _, p := range []string{prefix, "client"} {
		keys := aws.Credentials{
			AccessKeyID:     properties[p+".access-key-id"],
			SecretAccessKey: properties[p+".secret-access-key"],
			SessionToken:    properties[p+".session-token"],
		}
		if keys.HasKeys() {
			return keys, nil
		}
		if keys.AccessKeyID != "" || keys.SecretAccessKey != "" {
			return aws.Credentials{}, fmt.Errorf("set both %s.access-key-id and %s.secret-access-key, or neither", p, p)
		}
	}
	return aws.Credentials{}, nil
}

func assumeRole(cfg aws.Config, role, session string, properties map[string]string) (aws.CredentialsProvider, error) {
	const prefix = "client.assume-role."
	seconds, err := strconv.Atoi(cmp.Or(properties[prefix+"timeout-sec"], "3600"))
	if err != nil || seconds <= 0 {
		return nil, fmt.Errorf("%stimeout-sec is %q, not a number of seconds", prefix, properties[prefix+"timeout-sec"])
	}
	cfg.Region = cmp.Or(cfg.Region, "us-east-1")
	provider := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = cmp.Or(session, properties[prefix+"session-name"], "lakekit")
		o.Duration = time.Duration(seconds) * time.Second
		if id := properties[prefix+"external-id"]; id != "" {
			o.ExternalID = &id
		}
		for key, value := range properties {
			if tag, ok := strings.CutPrefix(key, prefix+"tags."); ok {
				o.Tags = append(o.Tags, types.Tag{Key: &tag, Value: &value})
			}
		}
	})
	return aws.NewCredentialsCache(provider, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }), nil
}
