package tools

import (
	"fmt"
	"regexp"
	"slices"

	"swarmbot/internal/llm/picture"
	"swarmbot/internal/text/message"
)

// ImageTag names an image in the repository. A script's results are text, so
// read_file gives the tag, and a planner that prints it is shown the image.
type ImageTag struct{ Commit, Path string }

var imageTag = regexp.MustCompile(`<image ([0-9a-f]{40,64}):([^>\n]+)>`)

func (t ImageTag) String() string { return "<image " + t.Commit + ":" + t.Path + ">" }

// ImageTags returns the first n different tags in text.
func ImageTags(text string, n int) (tags []ImageTag) {
	for _, match := range imageTag.FindAllStringSubmatch(text, -1) {
		if tag := (ImageTag{match[1], match[2]}); len(tags) < n && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags
}

// binaryError is the error of read_file for a file that is no text.
func binaryError(tag ImageTag, data []byte) error {
	err := fmt.Errorf("%s is a binary file of %d bytes", displayPath(tag.Path), len(data))
	if !picture.Is(data) {
		return err
	}
	if _, _, unfit := picture.Check(data); unfit != nil {
		return fmt.Errorf("%w: %w", err, unfit)
	}
	return fmt.Errorf("%w: %s", err, message.Render("tools/image-tag", tag))
}
