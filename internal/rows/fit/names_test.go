package fit

import (
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/schema"
)

// ruleAt follows a record's fields, which have slashes between them.
func ruleAt(t *testing.T, o options.Schema, fields string) *nameRule {
	t.Helper()
	rule, err := newNameRules(o, ruleBook{})
	if err != nil {
		t.Fatal(err)
	}
	for field := range strings.SplitSeq(fields, "/") {
		rule = rule.child([]byte(field))
	}
	return rule
}

func TestARenamedFieldIsProtectedInAnySpellingOfItsColumn(t *testing.T) {
	for _, c := range []struct {
		name, renameTo, fields string
		want                   bool
	}{
		{"first_name", "first_name", "old", true},
		{"`first name`", "first_name", "old", true},
		{"first_name", "`First Name`", "old", true},
		{"**.first_name", "`first name`", "old", true},
		{"home_address.zip", "`home address`", "old/zip", true},
		{"home_address.zip", "`home address`", "old/city", false},
		{"first_name", "firstname", "old", false},
	} {
		names, renames := []string{c.name}, []options.Rename{{From: "old", To: c.renameTo}}
		hashed := ruleAt(t, options.Schema{HashColumns: names, Renames: renames}, c.fields).isHashed()
		excluded := ruleAt(t, options.Schema{ExcludeColumns: names, Renames: renames}, c.fields).isExcluded()
		if hashed != c.want || excluded != c.want {
			t.Errorf("%s at %s, with old renamed to %s: hashed %t, excluded %t", c.name, c.fields, c.renameTo, hashed, excluded)
		}
	}
}

func TestAHashedFieldsColumnIsFoundInAnySpelling(t *testing.T) {
	columns := schema.StructOf()
	columns.Add("tax id", schema.Of(schema.Long))
	for _, to := range []string{"tax_id", "`tax id`"} {
		o := options.Schema{HashColumns: []string{"ssn"}, Renames: []options.Rename{{From: "ssn", To: to}}}
		found, err := HashedColumns(o, format.Traits{}, columns)
		if err != nil || !slices.ContainsFunc(found, func(c HashedColumn) bool { return c.Path == "tax_id" }) {
			t.Errorf("with ssn renamed to %s: %v, %v", to, found, err)
		}
	}
}

func TestAFlatNameIsProtectedAsThePathThatItSpells(t *testing.T) {
	for _, name := range []string{"the_user.first_name", "`the user`.`first name`", "**.first_name"} {
		for _, fields := range []string{"The User/First Name", "The User.First Name"} {
			if !ruleAt(t, options.Schema{HashColumns: []string{name}}, fields).isHashed() {
				t.Errorf("%s does not hash %s", name, fields)
			}
		}
	}
}
