package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"swarmbot/internal/app/record"
	"swarmbot/internal/run"
	"swarmbot/internal/run/control"
	"swarmbot/internal/store"
)

// steer sends the run a message, and shows the page of the run that has it.
func (d *Dashboard) steer(c echo.Context) error {
	r, err := d.controlledRun(c)
	if err != nil {
		return err
	}
	ctx, viewer := c.Request().Context(), viewerOf(c)
	if !viewer.admin {
		if err := d.served(ctx, r.Repo); err != nil {
			return err
		}
	}
	text := strings.ReplaceAll(strings.ToValidUTF8(c.Request().PostFormValue("text"), "\ufffd"), "\r\n", "\n")
	m := store.Message{Message: run.Message{By: viewer.name(), Text: d.Secrets.RedactOwn(text)}}
	leaked := m.Text != text
	// Both halves of a double click name the same number of earlier messages.
	m.Intent = "message-" + record.Digest(fmt.Sprintf("%q", []string{r.ID, m.By, c.Request().PostFormValue("after"), text}))

	err = control.MaySteer(r)
	var known record.Record
	if err == nil {
		known, err = record.Decode(r)
	}
	if err == nil {
		m.Origin, err = known.FollowUpOrigin(viewer.login, false, time.Now().UTC())
	}
	if err == nil {
		m, err = d.control.Steer(ctx, r, m)
	}
	if errors.Is(err, control.ErrNoText) {
		err = badRequest(err.Error())
	}
	if err != nil {
		return d.answer(c, r.ID, err, func(store.Run) bool { return false })
	}
	id := cmp.Or(m.FollowUp, r.ID)
	if leaked {
		return d.warnOfLeak(c, id)
	}
	return c.Redirect(http.StatusSeeOther, "/runs/"+id+"#messages")
}

// warnOfLeak shows a run's page with the warning. That page is not at its own address, so it does not update.
func (d *Dashboard) warnOfLeak(c echo.Context, id string) error {
	d.Log.Warn("one of this server's secrets was in a message: replace it", "run", id, "by", viewerOf(c).name())
	r, err := d.visibleRun(c, id)
	if err != nil {
		return err
	}
	view, _, err := d.readRun(c, r)
	if err != nil {
		return err
	}
	view.Leaked = true
	return runPage.Render(c, http.StatusOK, d.Secrets, viewerOf(c).frame(), view)
}
