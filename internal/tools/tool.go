// Package tools is what scripts reach through call_tool: the table that
// describes every tool, the tools that read a repository, and the broker that
// enforces a script's allowlist and its budget.
package tools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"swarmbot/internal/text"
)

// Tool is something that a script can call by name.
type Tool struct {
	Name        string
	Description string
	Params      []Param
	// Run gets arguments that match Params. It may be called concurrently.
	Run func(context.Context, Args) (string, error)
	// Send takes the place of Description, Params and Run for a tool of a Remote.
	Send func(context.Context, Call) (string, error)
}

// Redacted returns tools whose results and errors pass through redact.
func Redacted(redact func(string) string, tools []Tool) []Tool {
	tools = slices.Clone(tools)
	for i, tool := range tools {
		tools[i].Run = func(ctx context.Context, args Args) (string, error) {
			out, err := tool.Run(ctx, args)
			if err != nil {
				return "", errors.New(redact(err.Error()))
			}
			return redact(out), nil
		}
	}
	return tools
}

// Param is one named argument of a tool.
type Param struct {
	Name     string
	Type     Type
	Required bool
	OneOf    []string // if set, the only values that a String may have
}

// Type is the type of an argument, under its name in Python.
type Type string

// The types of arguments.
const (
	String  Type = "str"
	Int     Type = "int"
	Bool    Type = "bool"
	Strings Type = "list[str]"
	Dict    Type = "dict"
)

// Signature shows how the tool is called, as in "search(pattern: str, glob?: str)".
func (t Tool) Signature() string {
	params := make([]string, len(t.Params))
	for i, p := range t.Params {
		name, kind := p.Name, string(p.Type)
		if !p.Required {
			name += "?"
		}
		if len(p.OneOf) > 0 {
			kind = `"` + strings.Join(p.OneOf, `" | "`) + `"`
		}
		params[i] = name + ": " + kind
	}
	return t.Name + "(" + strings.Join(params, ", ") + ")"
}

// Check reports the first way in which args do not fit the tool. An argument
// that is null counts as absent.
func (t Tool) Check(args Args) error {
	for _, name := range slices.Sorted(maps.Keys(args)) {
		if !slices.ContainsFunc(t.Params, func(p Param) bool { return p.Name == name }) {
			return fmt.Errorf("unknown argument %q; the call is %s", text.Cut(name, 100), t.Signature())
		}
	}
	for _, p := range t.Params {
		switch value := args[p.Name]; {
		case value == nil && p.Required:
			return fmt.Errorf("missing argument %q; the call is %s", p.Name, t.Signature())
		case value != nil && !p.accepts(value):
			return fmt.Errorf("argument %q cannot be %s; the call is %s", p.Name, describe(value), t.Signature())
		}
	}
	return nil
}

func (p Param) accepts(value any) bool {
	switch value := value.(type) {
	case string:
		return p.Type == String && (len(p.OneOf) == 0 || slices.Contains(p.OneOf, value))
	case float64:
		return p.Type == Int && value == math.Trunc(value) && math.Abs(value) <= 1<<53
	case int:
		return p.Type == Int
	case bool:
		return p.Type == Bool
	case map[string]any:
		return p.Type == Dict
	case []any:
		return p.Type == Strings && !slices.ContainsFunc(value, func(item any) bool {
			_, ok := item.(string)
			return !ok
		})
	}
	return false
}

func describe(value any) string {
	switch value := value.(type) {
	case string:
		return fmt.Sprintf("the string %q", text.Headline(value, 40))
	case []any:
		return "this list"
	case map[string]any:
		return "a dict"
	}
	return fmt.Sprint(value)
}

// Args are the arguments of a call, as JSON decodes them. The methods give the
// zero value for an argument that is absent.
type Args map[string]any

// String returns an argument of type String.
func (a Args) String(name string) string {
	s, _ := a[name].(string)
	return s
}

// Int returns an argument of type Int.
func (a Args) Int(name string) int {
	if f, ok := a[name].(float64); ok {
		return int(f)
	}
	n, _ := a[name].(int)
	return n
}

// Bool returns an argument of type Bool.
func (a Args) Bool(name string) bool {
	b, _ := a[name].(bool)
	return b
}

// Dict returns an argument of type Dict.
func (a Args) Dict(name string) Args {
	d, _ := a[name].(map[string]any)
	return d
}

// Strings returns an argument of type Strings.
func (a Args) Strings(name string) []string {
	items, _ := a[name].([]any)
	var list []string
	for _, item := range items {
		s, _ := item.(string)
		list = append(list, s)
	}
	return list
}
