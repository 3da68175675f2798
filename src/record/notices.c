#include "record/notices.h"

#include "base/shorten.h"
#include "base/units.h"
#include "record/policy/unmatched.h"
#include "record/session/program.h"
#include "record/session/recorder.h"

/* A program is taken to have started once it has loaded nothing with sleds for this long. */
#define SETTLING_NS (200 * MS)
/* After the first few firings, one is reported only this often. */
#define FIRING_PAUSE_NS (1000 * MS)
enum { FIRINGS_SAID = 10, NAME_WIDTH = 60 };
/* The coarse clock may be given up for this long without a word. */
enum { GIVEN_UP_MS = 500 };

static void tell_of_patterns(struct recorder *r, bool so_far)
{
	server_beat_by_timer(&r->server, true);
	string_vec warnings = unmatched_warnings(&r->policy, so_far, record_patches(r->options));
	server_beat_by_timer(&r->server, false);
	vec_each (warning, &warnings) {
		if (so_far)
			r->options->say(*warning);
		else
			recorder_warn(r, *warning);
	}
	strings_free(&warnings);
}

static void say_no_sleds(const struct recorder *r)
{
	const struct program *program = r->program;
	if (!program || r->warnings.count || (program->file.has_sleds && !program->changes_user))
		return;
	char *text =
		program->changes_user
			? program_explain_silence(program)
			: xasprintf("nothing is traced so far: %s has no sleds, nor has anything "
				    "it loaded or ran; %s",
				    program->path, program->how_to_build);
	r->options->say(text);
	free(text);
}

void notices_say_early(struct recorder *r, uint64_t now)
{
	struct notices *notices = &r->notices;
	if (r->overhead.pinned_overspend)
		recorder_warn(r,
			      "the functions of --args cost more than --overhead allows, and are "
			      "kept all the same; name fewer, or fewer values behind pointers");
	r->overhead.pinned_overspend = false;
	if (!notices->said_no_cpu && load_relaxed(&r->ticker.given_up_ms) >= GIVEN_UP_MS) {
		notices->said_no_cpu = true;
		r->options->say("--resolution needs a free CPU here; while there is none, the "
				"program reads the real clock, at its usual cost");
	}
	if (!notices->changed_ns || notices->functions != r->objects.last_id)
		notices->changed_ns = now;
	notices->functions = r->objects.last_id;
	bool *said = notices->functions ? &notices->said_unmatched : &notices->said_no_sleds;
	if (*said || (!r->options->pid && now - notices->changed_ns < SETTLING_NS))
		return;
	*said = true;
	if (notices->functions)
		tell_of_patterns(r, true);
	else
		say_no_sleds(r);
}

void notices_warn_of_patterns(struct recorder *r)
{
	plans_warn_of_patterns(r);
	tell_of_patterns(r, false);
}

static struct unit_text ticks_text(const struct recorder *r, uint64_t ticks)
{
	return units_time((uint64_t)((double)ticks / r->flight.triggers.ticks_per_ns));
}

void notices_say_firing(void *context, const struct firing *firing)
{
	struct recorder *r = context;
	struct notices *notices = &r->notices;
	double pause = (double)(int64_t)(firing->event.ticks - notices->firing_said);
	if (++notices->firings > FIRINGS_SAID &&
	    pause < FIRING_PAUSE_NS * r->flight.triggers.ticks_per_ns)
		return;
	notices->firing_said = firing->event.ticks;
	string_vec names = objects_names_of(&r->objects, firing->event.subject);
	shorten_name(*vec_last(&names), NAME_WIDTH);
	char *text = xasprintf("trigger fired: %s took %s (%s so far)", *vec_last(&names),
			       ticks_text(r, firing->event.value).text,
			       units_count(notices->firings).text);
	r->options->say(text);
	free(text);
	strings_free(&names);
}

static char *describe_outcome(const struct recorder *r, const struct trigger_state *state)
{
	if (!state->calls)
		return xstrdup("never fired: no such call was seen from start to end");
	if (!state->fired)
		return xasprintf("never fired: the slowest of %s call%s took %s",
				 units_count(state->calls).text, plural(state->calls),
				 ticks_text(r, state->longest).text);
	return xasprintf("fired for %s of %s call%s; the slowest took %s",
			 units_count(state->fired).text, units_count(state->calls).text,
			 plural(state->calls), ticks_text(r, state->longest).text);
}

void notices_sum_up_triggers(const struct recorder *r)
{
	for (size_t i = 0; i < r->options->triggers.count; i++) {
		const struct trigger *trigger = &r->options->triggers.items[i];
		char *outcome = describe_outcome(r, &r->flight.triggers.states.items[i]);
		char *text = xasprintf("trigger '%s' over %s %s", trigger->glob,
				       units_time(trigger->ns).text, outcome);
		r->options->say(text);
		free(text);
		free(outcome);
	}
}

char *notices_explain_silence(const struct recorder *r)
{
	/* With --patch, the first warning is usually about a few functions only. */
	bool is_patched = record_patches(r->options) && r->objects.last_id;
	vec_each (warning, &r->warnings)
		if (!is_patched && strncmp(*warning, "--args", strlen("--args")) != 0)
			return xstrdup(*warning);
	if (!r->writer.started && r->program)
		return program_explain_silence(r->program);
	if (r->writer.full_ticks)
		return xstrdup("not even the first events fit in --max-size");
	if (recorder_delay_ns(r) && r->drain.slots)
		return xstrdup("no traced function ran after --delay");
	if (r->options->paused)
		return xstrdup("nothing ran after a call of fluoro_start()");
	if (r->drain.slots && (r->options->min_duration_ns || r->options->max_depth))
		return xstrdup("no call was long enough");
	if (r->options->pid)
		return xstrdup("no traced function was entered or left meanwhile; 'fluoro report' "
			       "shows the calls in progress");
	if (r->writer.header.skipped)
		return xstrdup("none of the functions that the filter kept ran");
	if (is_patched)
		return xstrdup("none of the functions that could be patched ran");
	uint64_t count = r->objects.last_id;
	return xasprintf(
		"none of the %s function%s with sleds ran; plain clang gives sleds only to "
		"large functions, and 'fluoro cc' to all",
		units_count(count).text, plural(count));
}
