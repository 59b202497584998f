package column

import "github.com/silt/silt/schema"

// roomyDecimals are the decimals that Silt chooses from, the best first. The first two take any BIGINT.
// As the order is fixed, more values that fit the chosen one never change the choice.
var roomyDecimals = []schema.Type{schema.DecimalOf(29, 9), schema.DecimalOf(38, 18), schema.DecimalOf(38, 9), schema.DecimalOf(38, 28), schema.DecimalOf(38, 4)}

// roomyDecimal is a decimal for numbers with so many whole digits and places, and if it can be, for somewhat longer ones.
func roomyDecimal(whole, places int) (schema.Type, bool) {
	for _, t := range roomyDecimals {
		if whole <= t.Precision-t.Scale && places <= t.Scale {
			return t, true
		}
	}
	return schema.DecimalOf(schema.MaxPrecision, places), whole+places <= schema.MaxPrecision
}

// withRoomFor is a decimal for an integer or decimal type's values, and for numbers like one with so many
// whole digits and places: after 10.5 comes 19.99. It is the type itself if there is none.
func withRoomFor(t schema.Type, whole, places int) schema.Type {
	least, exact := t.AsDecimal()
	whole = max(whole, least.Precision-least.Scale)
	switch roomy, ok := roomyDecimal(whole, max(places, least.Scale)); {
	case !exact || !ok:
		return t
	case places > least.Scale:
		return roomy
	}
	// The scale has been enough so far, and says what the numbers are: cents, say.
	for _, room := range []int{20, 29} {
		if whole < room {
			return schema.DecimalOf(min(room+least.Scale, schema.MaxPrecision), least.Scale)
		}
	}
	return schema.DecimalOf(schema.MaxPrecision, least.Scale)
}
