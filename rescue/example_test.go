package rescue_test

import (
	"fmt"

	"github.com/silt/silt/rescue"
)

func ExampleWriter() {
	var w rescue.Writer
	w.SetFile("s3://landing/a.json")

	// The record is {"id": 1, "customer": {"age": "n/a"}}, and customer.age is a BIGINT.
	w.Enter([]byte("customer"))
	w.Put([]byte("age"), func(dst []byte) []byte { return append(dst, `"n/a"`...) })
	w.Leave()
	fmt.Println(string(w.Finish()))

	// All of the next record fits.
	w.Enter([]byte("customer"))
	w.Leave()
	fmt.Println(w.Finish() == nil)
	// Output:
	// {"customer":{"age":"n/a"},"_file_path":"s3://landing/a.json"}
	// true
}
