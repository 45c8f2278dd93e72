package orchestrator

import (
	"cmp"
	"slices"

	"swarmbot/internal/config"
	"swarmbot/internal/llm"
	"swarmbot/internal/run"
)

// Settings resolves the choices of an attempt: the request's override the
// repository's, which override the server's.
func (e *Engine) Settings(repo config.Repo, request run.Request) run.Settings {
	server := e.config
	s := run.Settings{
		Limits:         server.Limits.Lower(repo.Limits),
		Agent:          cmp.Or(request.Agent, repo.Agent, server.Agent),
		PlannerModel:   cmp.Or(request.Model, repo.Model, server.Models.Planner),
		ThreadModel:    cmp.Or(request.Model, repo.Model, server.Models.Thread),
		QueryModel:     server.Models.Query,
		ProtectedPaths: repo.ProtectedPaths,
		Effort:         server.Models.Effort,
		Repair:         request.Repair,
		Defaults:       repo.Defaults,
	}
	if request.Effort != "" {
		s.Effort.Planner, s.Effort.Thread = request.Effort, request.Effort
	}
	if request.BudgetUSD > 0 {
		s.Limits.RunBudgetUSD = min(request.BudgetUSD, server.Limits.RunBudgetUSD)
	}
	// A separate model for queries is there to be cheap, so nothing overrides it.
	if server.Models.Query == server.Models.Planner {
		s.QueryModel = s.PlannerModel
	}
	return s
}

// settingsOf returns the settings that job runs with. The server's limits still
// cap stored ones, and fill in any that did not exist when those were stored.
func (e *Engine) settingsOf(job Job, repo config.Repo) run.Settings {
	if job.Settings == nil {
		return e.Settings(repo, job.Request)
	}
	s := *job.Settings
	s.Limits = e.config.Limits.Lower(s.Limits)
	return s
}

// guessedPrices returns the models of a run's roles, threads and fallbacks whose price is a guess.
func (e *Engine) guessedPrices(s run.Settings, state run.State) []string {
	used := append([]string{s.PlannerModel}, state.Fallbacks...)
	if state.Used.Queries > 0 {
		used = append(used, s.QueryModel)
	}
	for _, t := range state.Agents() {
		used = append(used, t.Model)
	}
	return slices.DeleteFunc(e.config.Models.Names(), func(name string) bool {
		return !slices.Contains(used, name) || !llm.Price(e.config, name).Guess
	})
}
