package options

import (
	"slices"
	"strings"
)

// foreign is one or more of Auto Loader's options that Silt has no setting for.
type foreign struct {
	names string
	// accepted are the values that ask for what Silt does anyway. Any other is refused.
	accepted string
	// instead says what Silt does, or what to use.
	instead string
}

var foreignOptions = []foreign{
	{"multiLine", "true false", "JSON documents and quoted CSV cells may always span lines"},
	{"ignoreCorruptFiles", "true", "a damaged file is recorded as failed and stops nothing else"},
	{"ignoreMissingFiles", "true", "a file that is gone is recorded as missing and stops nothing else"},
	{"recursiveFileLookup", "true", "folders are always searched to any depth; a glob in SOURCE narrows the search"},
	{"cloudFiles.validateOptions", "true", "options are always checked"},
	{"cloudFiles.useStrictGlobber", "true", "in a glob, * stays within one folder and ** crosses folders"},
	{"cloudFiles.useNotifications cloudFiles.useManagedFileEvents", "false",
		"--notifications alone turns on notification mode, and names a queue that the Terraform modules create"},
	{"cloudFiles.queueName cloudFiles.subscription", "", "give the queue's URL or the subscription's full name to --notifications"},
	{"cloudFiles.resourceTag cloudFiles.resourceGroup cloudFiles.subscriptionId cloudFiles.projectId " +
		"cloudFiles.restrictNotificationSetupToSameAWSAccountId", "",
		"Silt creates no cloud resources; the Terraform modules do"},
	{"cloudFiles.region", "", "set AWS_REGION, or add ?region= to the URL"},
	{"cloudFiles.awsAccessKey cloudFiles.awsSecretKey cloudFiles.roleArn cloudFiles.roleExternalId cloudFiles.roleSessionName " +
		"cloudFiles.stsEndpoint cloudFiles.clientId cloudFiles.clientSecret cloudFiles.connectionString cloudFiles.tenantId " +
		"cloudFiles.client cloudFiles.clientEmail cloudFiles.privateKey cloudFiles.privateKeyId databricks.serviceCredential", "",
		"credentials come from the cloud SDK's usual variables, files or workload identity"},
	{"cloudFiles.fetchParallelism", "", "queue messages are fetched as fast as they are needed"},
	{"cloudFiles.pathRewrites", "", "events name files by their own location; silt adopt takes --path-prefix"},
	{"cloudFiles.maxFileAge", "", "the ledger forgets no file; --modified-after leaves out old ones"},
	{"columnNameOfCorruptRecord", "_corrupt_record", "the text of a corrupt record goes to _corrupt_record"},
	{"lineSep", "", "records end at a line break"},
	{"locale", "en-US US", "use --decimal-comma, --date-format and --timestamp-format"},
	{"timestampNTZFormat", "", "--timestamp-format covers both kinds of timestamp"},
	{"allowNonNumericNumbers", "true", "NaN and Infinity always parse"},
	{"allowComments allowSingleQuotes allowUnquotedFieldNames allowNumericLeadingZeros allowUnquotedControlChars " +
		"allowBackslashEscapingAnyCharacter", "false", "a record that is not standard JSON is corrupt, and --mode decides its fate"},
	{"primitivesAsString", "false", "columns are strings unless --infer-column-types is given"},
	{"prefersDecimal", "false", "give the column a DECIMAL type in --schema-hints"},
	{"dropFieldIfAllNull", "false", "a column of nulls is a string column; --exclude-columns leaves one out"},
	{"enforceSchema", "false", "each CSV file is read by its own header"},
	{"preferDate", "true", "--infer-column-types infers dates in CSV"},
	{"ignoreLeadingWhiteSpace ignoreTrailingWhiteSpace", "false", "strings keep their spaces, and other types are read without them"},
	{"maxCharsPerColumn", "-1", "--max-record-bytes limits a whole record"},
	{"emptyValue nanValue positiveInf negativeInf charToEscapeQuoteEscaping unescapedQuoteHandling", "",
		"CSV is read as RFC 4180 with --quote, --escape and --null-value"},
	{"attributePrefix", "_", "an XML attribute becomes _name"},
	{"valueTag", "_VALUE", "text beside XML attributes becomes _VALUE"},
	{"excludeAttribute ignoreNamespace", "false", "XML attributes are read; --exclude-columns leaves one out"},
	{"rowValidationXSDPath wildcardColName ignoreSurroundingSpaces samplingRatio", "", "XML is read by --row-tag and the schema options alone"},
	{"avroSchema", "", "each Avro file is read by its own schema; --schema-hints sets a column's type"},
	{"datetimeRebaseMode int96RebaseMode", "CORRECTED",
		"a file's footer says whether Spark wrote it in its old calendar, and any other file is read in the proleptic Gregorian one"},
	{"wholeText", "false", "--format binaryFile gives one row for each file"},
}

func findForeign(name string) (foreign, bool) {
	for _, f := range foreignOptions {
		if slices.ContainsFunc(strings.Fields(f.names), func(other string) bool { return key(other) == key(name) }) {
			return f, true
		}
	}
	return foreign{}, false
}

// check never repeats the value, which may be a credential.
func (f foreign) check(origin, given string) error {
	accepted := strings.Fields(f.accepted)
	switch {
	case slices.ContainsFunc(accepted, func(v string) bool { return strings.EqualFold(v, strings.TrimSpace(given)) }):
		return nil
	case len(accepted) > 0:
		return Usagef("%s is not supported, except as %s: %s", origin, oneOf(accepted), f.instead)
	}
	return Usagef("%s is not supported: %s", origin, f.instead)
}
