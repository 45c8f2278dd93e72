package job

import (
	"context"
	"strings"

	"swarmbot/internal/app/repoconfig"
	"swarmbot/internal/config"
)

// extendConfig puts j.RepoConfig on top of its owner's defaults. An attempt reads them
// once and keeps them with its settings, so a resume needs nothing from their repository.
func (j *Job) extendConfig(ctx context.Context) (err error) {
	var defaults *config.Defaults
	if settings := j.Current.Settings; settings != nil {
		defaults = settings.Defaults
	} else if j.RepoConfig.Extends {
		if defaults, err = repoconfig.Defaults(ctx, j.API, j.Request.RecipeName()); err != nil {
			return err
		}
	}
	if j.RepoConfig, err = j.RepoConfig.Extend(defaults); strings.EqualFold(j.Info.Name, config.DefaultsRepo) {
		j.RepoConfig = j.RepoConfig.ProtectDefaults()
	}
	return err
}
