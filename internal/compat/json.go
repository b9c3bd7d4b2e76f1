package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// jsonObject leaves the values that are not asked for as they were written.
type jsonObject map[string]json.RawMessage

// embeddedJSON reads the object that a field holds as text, as strictly as Multus will. With no text it returns nil.
func (v value) embeddedJSON() jsonObject {
	inner := v.embedded()
	text := v.text()
	if strings.TrimSpace(text) == "" {
		return nil
	}
	var (
		object jsonObject
		syntax *json.SyntaxError
	)
	if err := json.Unmarshal([]byte(text), &object); errors.As(err, &syntax) {
		line := 1 + strings.Count(text[:max(syntax.Offset-1, 0)], "\n")
		v.source.fail(fmt.Errorf("%s: not valid JSON: %w", inner.place(line), err))
	} else if object == nil {
		v.failf("must be a JSON object, not %s", quote(text))
	}
	return object
}

// read leaves its target alone if the key is absent or null.
func (o jsonObject) read(key string, target any) error {
	if o[key] == nil {
		return nil
	}
	err := json.Unmarshal(o[key], target)
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) {
		return fmt.Errorf("%s cannot be a JSON %s", abridge(strings.TrimSuffix(key+"."+mismatch.Field, ".")), abridge(mismatch.Value))
	}
	return err
}

func (o jsonObject) set(key string, content any) (err error) {
	o[key], err = json.Marshal(content)
	return err
}

// keepOnly returns the keys that it has removed, in order.
func (o jsonObject) keepOnly(keys ...string) (removed []string) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if !slices.Contains(keys, key) {
			removed = append(removed, abridge(key))
			delete(o, key)
		}
	}
	return removed
}
