package options

import "github.com/silt/silt/internal/stores"

// PublicLocation spells a folder so that it can be stored or shown: it has no
// secret in it, and means the same from any working directory.
func PublicLocation(folder string) string {
	l, err := stores.ParseLocation(folder)
	if err != nil {
		return ""
	}
	return l.Folder().String()
}

func location(field *string) value {
	v := checked(field, "URL", func(s string) error {
		if s == "" {
			return nil
		}
		_, err := stores.ParseLocation(s)
		return err
	})
	v.get = func() string { return PublicLocation(*field) }
	v.private = true
	return v
}
