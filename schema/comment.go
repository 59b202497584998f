package schema

// Comment is what engines show beside the field, or nothing.
func (f Field) Comment() string { return f.text(commentKey, "") }

// SetComment gives the field a comment, unless the text is empty.
func (f *Field) SetComment(text string) {
	if text != "" {
		f.set(commentKey, marshal(text))
	}
}
