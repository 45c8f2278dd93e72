package record

import (
	"cmp"
	"os"
	"reflect"
	"strings"
	"testing"

	"swarmbot/internal/app/review/findings"
	"swarmbot/internal/config"
	"swarmbot/internal/run"
	"swarmbot/internal/testutil"
)

// A field that a release has stored keeps its name and its kind. Edit a line of
// the list only when its Go type is renamed, or a migration moves the field.
func TestStoredJSONKeepsItsFields(t *testing.T) {
	present := map[string]bool{}
	for _, value := range []any{Origin{}, State{}, run.Request{}, run.Settings{}, run.Event{}, findings.Verdict{}, config.Schedule{}} {
		listFields(reflect.TypeOf(value), "", present)
	}
	for line := range strings.Lines(string(testutil.Must(os.ReadFile("testdata/stored.txt"))(t))) {
		if field := strings.TrimSpace(line); present[field] {
			delete(present, field)
		} else {
			t.Errorf("stored data has a field that is gone: %s", field)
		}
	}
	for field := range present {
		t.Errorf("add to testdata/stored.txt: %s", field)
	}
}

// listFields adds "Type.name kind" for each JSON field that can be reached from typ.
func listFields(typ reflect.Type, unnamed string, into map[string]bool) {
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Map {
		typ = typ.Elem()
	}
	if typ.Kind() != reflect.Struct {
		return
	}
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.IsExported() && name != "-" {
			path := cmp.Or(typ.Name(), unnamed) + "." + cmp.Or(name, field.Name)
			into[path+" "+field.Type.Kind().String()] = true
			listFields(field.Type, path, into)
		}
	}
}
