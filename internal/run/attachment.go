package run

import "strings"

// Attachment is an image or a text file that a request links to, as it was when the request was made.
type Attachment struct {
	URL     string
	Name    string // fit for a file, and its own within the run
	Type    string // the media type of Data
	Data    []byte
	Problem string // why there is no Data
	Late    bool   // it came with a Message
}

// IsImage reports whether a has an image.
func (a Attachment) IsImage() bool { return strings.HasPrefix(a.Type, "image/") }

// IsText reports whether a has a text.
func (a Attachment) IsText() bool { return strings.HasPrefix(a.Type, "text/") }
