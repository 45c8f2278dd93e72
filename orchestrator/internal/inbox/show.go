package inbox

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"swarmbot/internal/agent"
	"swarmbot/internal/git/repo"
	"swarmbot/internal/llm"
	"swarmbot/internal/llm/picture"
	"swarmbot/internal/run"
	"swarmbot/internal/text/message"
	"swarmbot/internal/tools"
)

// maxTagged is how many of the repository's images one message to the planner shows.
const maxTagged = 5

// Presenter adds attachments and images to the run's own model calls. It does so
// at each call, so that the journal holds none of their bytes and a replay shows the same.
// Only one goroutine may make the planner's calls.
type Presenter struct {
	Inbox   *Inbox
	Objects *repo.Repo

	tagged map[tools.ImageTag]picture.Picture
}

// ForPlanner returns history with the request's attachments in the first message, a
// message's where it is first linked, and each image of the repository where its tag was printed.
func (p *Presenter) ForPlanner(ctx context.Context, history []llm.Message) []llm.Message {
	history = slices.Clone(history)
	left := slices.Clone(p.Inbox.Attachments(ctx))
	for i := range history {
		m := &history[i]
		if m.Role != llm.User {
			continue
		}
		var here []run.Attachment
		left = slices.DeleteFunc(left, func(a run.Attachment) bool {
			due := !a.Late || strings.Contains(m.Text, a.URL)
			if due {
				here = append(here, a)
			}
			return due
		})
		m.Images = append(agent.Images(here), p.taggedIn(m.Text)...)
		if others := slices.DeleteFunc(here, run.Attachment.IsImage); len(others) > 0 {
			m.Text += "\n\n" + message.Render("prompts/attachments", others)
		}
	}
	return history
}

// ForQuery returns a script's query with the images that it links to.
func (p *Presenter) ForQuery(ctx context.Context, query []llm.Message) []llm.Message {
	query = slices.Clone(query)
	unlinked := func(a run.Attachment) bool { return !strings.Contains(query[0].Text, a.URL) }
	query[0].Images = agent.Images(slices.DeleteFunc(slices.Clone(p.Inbox.Attachments(ctx)), unlinked))
	return query
}

func (p *Presenter) taggedIn(text string) (images []llm.Image) {
	if p.tagged == nil {
		p.tagged = map[tools.ImageTag]picture.Picture{}
	}
	for _, tag := range tools.ImageTags(text, maxTagged) {
		fitted, known := p.tagged[tag]
		if !known {
			fitted = p.read(tag)
			p.tagged[tag] = fitted
		}
		if fitted.Data != nil {
			images = append(images, llm.Image{Label: message.Render("agents/image-in-repository", tag.Path), Picture: fitted})
		}
	}
	return images
}

// read returns nothing for a tag that names no image, which read_file then has not made.
func (p *Presenter) read(tag tools.ImageTag) (fitted picture.Picture) {
	files := p.Objects.FS(tag.Commit)
	if info, err := fs.Stat(files, tag.Path); err == nil && info.Size() <= picture.MaxInput {
		data, _ := fs.ReadFile(files, tag.Path)
		fitted, _ = picture.Fit(data)
	}
	return fitted
}

// Tool returns the tool through which a script reads the attached texts.
func (in *Inbox) Tool() tools.Tool {
	return tools.Bind("read_attachment", func(ctx context.Context, args tools.Args) (string, error) {
		var names []string
		for _, a := range in.Attachments(ctx) {
			switch wanted := args.String("name") == a.Name || args.String("name") == a.URL; {
			case wanted && a.IsText():
				return tools.LineRange(a.Data, args.Int("start"), args.Int("end"))
			case wanted && a.Problem != "":
				return "", fmt.Errorf("this attachment could not be had: %s", a.Problem)
			case a.IsText():
				names = append(names, a.Name)
			}
		}
		return "", fmt.Errorf("no attached text has that name or address; there are %q", names)
	})
}
