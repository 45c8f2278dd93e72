package modelsim

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // for image.DecodeConfig
	_ "image/jpeg"
	_ "image/png"
	"strings"

	_ "golang.org/x/image/webp" // likewise
)

// The limits of Anthropic's API, which are the strictest.
const (
	maxImageBytes = 5 << 20 // in base64
	maxImageSide  = 8000
	imagePatch    = 28 // the side of the square that counts as one token
)

// Image is an image in a message.
type Image struct {
	Width, Height int
	encoded       int // its length in the request
}

// Images returns the images of all messages.
func (r Request) Images() (all []Image) {
	for _, m := range r.Messages {
		all = append(all, m.Images...)
	}
	return all
}

// inputTokens counts text by its bytes, and images by their pixels.
func (r Request) inputTokens() int {
	text, patches := len(r.Body), 0
	for _, i := range r.Images() {
		text -= i.encoded
		patches += (i.Width + imagePatch - 1) / imagePatch * ((i.Height + imagePatch - 1) / imagePatch)
	}
	return text/bytesPerToken + 1 + patches
}

// images returns the blocks of the type that a format has for images, and refuses those of the other formats.
func (c content) images(kind string) (all []Image, err error) {
	for _, b := range c {
		if b.Type != "image" && b.Type != "image_url" && b.Type != "input_image" {
			continue
		}
		if b.Type != kind {
			return nil, fmt.Errorf("unknown type of content %q", b.Type)
		}
		image, err := b.image()
		if err != nil {
			return nil, err
		}
		all = append(all, image)
	}
	return all, nil
}

func (b block) image() (Image, error) {
	mediaType, encoded := b.Source.MediaType, b.Source.Data
	if b.Type != "image" {
		var address struct{ URL string }
		var into any = &address
		if b.Type == "input_image" {
			into = &address.URL
		}
		if err := json.Unmarshal(b.ImageURL, into); err != nil {
			return Image{}, fmt.Errorf("image_url: %w", err)
		}
		mediaType, encoded, _ = strings.Cut(strings.TrimPrefix(address.URL, "data:"), ";base64,")
	}
	data, badEncoding := base64.StdEncoding.DecodeString(encoded)
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case cmp.Or(badEncoding, err) != nil:
		return Image{}, errors.New("could not process image")
	case mediaType != "image/"+format:
		return Image{}, fmt.Errorf("the image does not match its media type %s", mediaType)
	case len(encoded) > maxImageBytes || max(size.Width, size.Height) > maxImageSide:
		return Image{}, errors.New("the image exceeds 5 MB or 8000 pixels on a side")
	}
	return Image{size.Width, size.Height, len(encoded)}, nil
}
