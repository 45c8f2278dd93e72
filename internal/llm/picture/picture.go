// Package picture turns the bytes of an image into one that every model provider takes.
package picture

import (
	"bytes"
	"fmt"
	"image"
	_ "image/gif" // for image.Decode
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // likewise
)

// What is decoded at all. A few kilobytes can describe gigabytes of pixels.
const (
	MaxInput  = 10 << 20 // bytes
	maxPixels = 40_000_000
	maxSide   = 16_384
	// maxScanned bounds a JPEG's scans times its pixels. Each scan is a pass over the
	// whole image, and takes only a few bytes. Encoders write about ten.
	maxScanned = 64 * maxPixels
)

// What a model gets. A run may fall back on any provider, so these are the lowest
// of all limits: the side that none scales down further for its length alone, and
// the bytes of which twenty fit into one request.
const (
	side     = 1568
	maxBytes = 700_000
)

// Picture is a PNG or JPEG image within those limits.
type Picture struct {
	Type string // its media type
	Data []byte
}

// Is reports whether data begins as an image that Fit reads.
func Is(data []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(data))
}

// decoding bounds the memory that images take in one process.
var decoding sync.Mutex

// startOfScan is JPEG's marker. Metadata may hold these bytes too, about once in 65,000.
var startOfScan = []byte{0xff, 0xda}

// Check refuses an image that would take too much memory or time to decode.
func Check(data []byte) (size image.Config, format string, err error) {
	size, format, err = image.DecodeConfig(bytes.NewReader(data))
	switch {
	case len(data) > MaxInput:
		err = fmt.Errorf("the image is larger than %d MB", MaxInput>>20)
	case err != nil:
		err = fmt.Errorf("the image cannot be read: %w", err)
	case min(size.Width, size.Height) < 1, max(size.Width, size.Height) > maxSide, size.Width*size.Height > maxPixels:
		err = fmt.Errorf("the image has %d × %d pixels; the limit is %d million, and %d on a side",
			size.Width, size.Height, maxPixels/1_000_000, maxSide)
	case format == "jpeg" && bytes.Count(data, startOfScan) > maxScanned/(size.Width*size.Height):
		err = fmt.Errorf("the image has %d scans, too many to decode at its size", bytes.Count(data, startOfScan))
	}
	return size, format, err
}

// Fit returns the image in data, scaled down if need be. Of an animation it keeps the first frame.
func Fit(data []byte) (Picture, error) {
	size, format, err := Check(data)
	if err != nil {
		return Picture{}, err
	}
	decoding.Lock()
	defer decoding.Unlock()
	decoded, _, err := image.Decode(bytes.NewReader(data))
	switch {
	case err != nil:
		return Picture{}, fmt.Errorf("the image cannot be read: %w", err)
	case max(size.Width, size.Height) <= side && len(data) <= maxBytes && (format == "png" || format == "jpeg"):
		return Picture{"image/" + format, data}, nil
	}
	for longest := side; ; longest = longest * 3 / 4 {
		scaled := scale(decoded, longest)
		if fitted, err := encode(scaled); err != nil || len(fitted.Data) <= maxBytes {
			return fitted, err
		}
		decoded = scaled
	}
}

// scale returns the image on white, with no side above longest.
func scale(from image.Image, longest int) image.Image {
	size := from.Bounds().Size()
	if own := max(size.X, size.Y); own > longest {
		size = image.Pt(max(size.X*longest/own, 1), max(size.Y*longest/own, 1))
	}
	to := image.NewRGBA(image.Rectangle{Max: size})
	draw.Draw(to, to.Bounds(), image.White, image.Point{}, draw.Src)
	draw.BiLinear.Scale(to, to.Bounds(), from, from.Bounds(), draw.Over, nil)
	return to
}

// encode prefers PNG, which keeps text sharp.
func encode(from image.Image) (Picture, error) {
	var out bytes.Buffer
	if err := png.Encode(&out, from); err != nil || out.Len() <= maxBytes {
		return Picture{"image/png", out.Bytes()}, err
	}
	out.Reset()
	err := jpeg.Encode(&out, from, &jpeg.Options{Quality: 85})
	return Picture{"image/jpeg", out.Bytes()}, err
}
