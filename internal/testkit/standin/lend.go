package standin

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/silt/silt/internal/stores"
)

// Lend has MinIO's STS make keys for 15 minutes, which is its least, that reach only one folder: s3://BUCKET/PATH.
func (m *MinIO) Lend(ctx context.Context, folder string, write bool) (stores.Loan, error) {
	bucket, path, _ := strings.Cut(strings.Trim(strings.TrimPrefix(folder, "s3://"), "/"), "/")
	actions := `"s3:GetObject"`
	if write {
		actions += `,"s3:PutObject","s3:DeleteObject","s3:AbortMultipartUpload"`
	}
	policy := fmt.Sprintf(`{"Version":"2012-10-17","Statement":[
		{"Effect":"Allow","Action":[%s],"Resource":["arn:aws:s3:::%s/%s/*"]},
		{"Effect":"Allow","Action":["s3:ListBucket"],"Resource":["arn:aws:s3:::%[2]s"],"Condition":{"StringLike":{"s3:prefix":["%[3]s/*"]}}}]}`, actions, bucket, path)
	out, err := sts.New(sts.Options{Region: region, Credentials: awsKeys, BaseEndpoint: &m.URL}).AssumeRole(ctx, &sts.AssumeRoleInput{
		RoleArn: new("arn:minio:iam:::role/lent"), RoleSessionName: new("lent"), DurationSeconds: new(int32(900)), Policy: &policy,
	})
	if err != nil {
		return stores.Loan{}, err
	}
	keys := out.Credentials
	return stores.Loan{AccessKey: *keys.AccessKeyId, SecretKey: *keys.SecretAccessKey, SessionToken: *keys.SessionToken, Expires: *keys.Expiration}, nil
}
