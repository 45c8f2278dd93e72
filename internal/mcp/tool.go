package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"swarmbot/internal/text"
	"swarmbot/internal/text/markdown"
)

const (
	maxSummary    = 160 // characters
	schemaAddress = "mcp:///arguments"
)

// Tool is a tool as its server describes it. Its texts deserve no trust.
type Tool struct {
	Name       string
	Summary    string // the description's first sentence, on one line
	ReadOnly   bool
	Idempotent bool

	client *Client
	given  *sdk.Tool
	schema func() (*jsonschema.Schema, error)
}

func (c *Client) newTool(given *sdk.Tool) *Tool {
	t := &Tool{Name: given.Name, client: c, given: given}
	t.Summary = text.FirstSentence(text.Headline(c.secrets.Redact(markdown.Visible(given.Description)), maxSummary))
	if hints := given.Annotations; hints != nil {
		t.ReadOnly, t.Idempotent = hints.ReadOnlyHint, hints.IdempotentHint
	}
	t.schema = sync.OnceValues(func() (*jsonschema.Schema, error) { return compile(given.InputSchema) })
	return t
}

// Describe returns the whole description and the schemas, as JSON.
func (t *Tool) Describe() string {
	return t.client.secrets.Redact(encode(map[string]any{
		"description": markdown.Visible(t.given.Description), "input_schema": t.given.InputSchema, "output_schema": t.given.OutputSchema,
		"read_only": t.ReadOnly, "idempotent": t.Idempotent,
	}))
}

// Check reports how args, as JSON decodes them, do not fit the tool's schema.
func (t *Tool) Check(args map[string]any) error {
	schema, err := t.schema()
	if err == nil {
		err = schema.Validate(orEmpty(args))
	}
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		_, causes, _ := strings.Cut(invalid.Error(), "\n") // the first line has only schemaAddress
		err = errors.New(strings.ReplaceAll(causes, "at '': ", ""))
	}
	if err == nil && isRounded(args) {
		err = errors.New("a whole number above 2**53 would lose its last digits; pass it as a string")
	}
	if err != nil {
		return t.client.failure(NotSent, fmt.Errorf("the arguments do not fit %q:\n%w", t.Name, err), nil)
	}
	return nil
}

func compile(schema any) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // by default, a $ref could name a file of the host
	compiler.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		if compiled, err := regexp.Compile(pattern); err == nil {
			return compiled, nil
		}
		return regexp.MustCompile(""), nil // Go has no lookahead, so such a pattern is the server's to check
	})
	if err := compiler.AddResource(schemaAddress, schema); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaAddress)
}

// isRounded reports whether value holds what may have been a 64-bit id before it became a float.
func isRounded(value any) bool {
	switch value := value.(type) {
	case float64:
		return math.Abs(value) >= 1<<53 && math.Abs(value) <= 1<<64
	case []any:
		return slices.ContainsFunc(value, isRounded)
	case map[string]any:
		return isRounded(slices.Collect(maps.Values(value)))
	}
	return false
}

func orEmpty(args map[string]any) map[string]any {
	if args == nil {
		return map[string]any{}
	}
	return args
}

func encode(value any) string {
	data, _ := json.Marshal(value) // what came from JSON goes back to it
	return string(data)
}
