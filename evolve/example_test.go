package evolve_test

import (
	"fmt"
	"log"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/schema"
)

func Example() {
	// shapeOf is a file that declares some columns, as a Parquet file does.
	shapeOf := func(ddl string) *evolve.Shape {
		declared, err := schema.ParseDDL(ddl)
		if err != nil {
			log.Fatal(err)
		}
		shape := &evolve.Shape{}
		for _, f := range declared.Fields {
			shape.Field(f.SourceName()).Scalar = &f.Type
		}
		return shape
	}
	policy := evolve.Policy{InferTypes: true, Widen: true}

	first := policy.Infer(shapeOf("id INT"), schema.StructOf(), nil)
	later := []evolve.Seen{{File: "tuesday.parquet", Shape: shapeOf("id BIGINT, `unit price` DOUBLE")}}
	grown, changes := evolve.NewGrowth(policy, first.Crowded).Apply(first.Type, later)

	fmt.Println(grown.DDL())
	for _, c := range changes {
		fmt.Println(c.File, c.Kind, c.Column)
	}
	// Output:
	// id BIGINT, unit_price DOUBLE
	// tuesday.parquet widened id
	// tuesday.parquet added unit_price
}
