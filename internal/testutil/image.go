package testutil

import (
	"bytes"
	"image"
	"image/png"
	"testing"
)

// PNG returns a black image.
func PNG(t testing.TB, width, height int) string {
	t.Helper()
	var out bytes.Buffer
	OK(t, png.Encode(&out, image.NewGray(image.Rect(0, 0, width, height))))
	return out.String()
}
