package mcp

import (
	"encoding/json"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"swarmbot/internal/config"
	"swarmbot/internal/testutil"
)

func decode[T any](t *testing.T, data string) (value T) {
	testutil.OK(t, json.Unmarshal([]byte(data), &value))
	return value
}

func TestArgumentsAreCheckedAgainstTheSchema(t *testing.T) {
	t.Parallel()
	tool := newClient(t, config.MCPServer{URL: "unused"}).newTool(&sdk.Tool{Name: "find", InputSchema: decode[any](t, `{
		"$schema": "http://json-schema.org/draft-07/schema#", "type": "object", "required": ["id"], "additionalProperties": false,
		"definitions": {"state": {"enum": ["open", "closed"]}},
		"properties": {
			"id": {"type": "integer"}, "states": {"type": "array", "items": {"$ref": "#/definitions/state"}},
			"key": {"type": "string", "pattern": "^[A-Z]+$"}, "mail": {"type": "string", "pattern": "^(?!\\.).+@"}}}`)})
	testutil.OK(t, tool.Check(decode[object](t, `{"id": 7, "states": ["open"], "key": "AB", "mail": "a@b"}`)))
	for args, says := range map[string]string{
		`null`:                          "missing property 'id'",
		`{"id": "7"}`:                   "at '/id': got string, want integer",
		`{"id": 7.5}`:                   "want integer",
		`{"id": 7, "states": ["gone"]}`: "at '/states/0'",
		`{"id": 7, "key": "ab"}`:        "does not match pattern",
		`{"id": 7, "more": 1}`:          "'more' not allowed",
		`{"id": 1234567890123456789}`:   "pass it as a string",
	} {
		expectFailure(t, tool.Check(decode[object](t, args)), NotSent, `do not fit "find"`, says)
	}
}

func TestASchemaCannotNameAFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testutil.WriteFiles(t, dir, map[string]string{"schema.json": `{"type": "object"}`})
	for _, schema := range []any{object{"$ref": "file://" + filepath.Join(dir, "schema.json")}, object{"type": 5.0}, nil} {
		if _, err := compile(schema); err == nil {
			t.Errorf("%v was accepted", schema)
		}
	}
}

func TestResultsAsText(t *testing.T) {
	t.Parallel()
	for result, want := range map[string]string{
		`{"content": []}`: "",
		`{"content": [{"type": "text", "text": "a"}, {"type": "image", "mimeType": "image/png", "data": "AAAA"},
			{"type": "resource", "resource": {"uri": "x:1", "text": "b"}}, {"type": "resource_link", "uri": "x:2", "name": "n"}]}`: "a\n[left out: 3 bytes of image/png]\nb\nx:2",
		`{"content": [{"type": "text", "text": "Found it"}], "structuredContent": {"ids": [1]}}`:                                     `{"ids":[1]}`,
		`{"content": [{"type": "text", "text": "plain"}], "structuredContent": {"result": "plain"}}`:                                 "plain",
		`{"content": [{"type": "text", "text": "{\"id\": 1234567890123456789}"}], "structuredContent": {"id": 1234567890123456789}}`: `{"id":1234567890123456789}`,
	} {
		testutil.Equal(t, resultText(decode[*sdk.CallToolResult](t, result)), want)
	}
}
