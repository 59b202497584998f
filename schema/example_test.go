package schema_test

import (
	"fmt"
	"log"

	"github.com/silt/silt/schema"
)

func Example() {
	inferred, err := schema.ParseDDL("id STRING, customer STRUCT<name: STRING, since: STRING>")
	if err != nil {
		log.Fatal(err)
	}
	hints, err := schema.ParseHints("id BIGINT, customer.since DATE, tags ARRAY<STRING>")
	if err != nil {
		log.Fatal(err)
	}
	hinted, err := schema.ApplyHints(inferred, hints)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hinted.DDL())
	fmt.Println(hinted.At([]string{"tags"}).JSON())
	// Output:
	// id BIGINT, customer STRUCT<name: STRING, since: DATE>, tags ARRAY<STRING>
	// {"type":"array","elementType":"string","containsNull":true}
}
