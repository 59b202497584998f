package s3

import (
	"context"
	"errors"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

func TestRoleIsRenewedEarlyAndKeptWhileRenewalFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked int
		var down error
		role := Renewing(aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			asked++
			return aws.Credentials{AccessKeyID: "a", SecretAccessKey: "s", CanExpire: true, Expires: time.Now().Add(time.Hour)}, down
		})))
		var keys aws.Credentials
		var err error
		for range 3 * 3600 {
			if keys, err = role.Retrieve(t.Context()); err != nil || time.Until(keys.Expires) < renewEarly {
				t.Fatalf("credentials with %v left, %v", time.Until(keys.Expires), err)
			}
			time.Sleep(time.Second)
		}
		for down = errors.New("down"); !keys.Expired(); time.Sleep(time.Second) {
			if _, err := role.Retrieve(t.Context()); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := role.Retrieve(t.Context()); !errors.Is(err, fs.ErrPermission) || asked > 20 {
			t.Errorf("%v, after asking %d times", err, asked)
		}
	})
}
