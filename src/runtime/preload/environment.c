#include "runtime/preload/environment.h"

#include <limits.h>
#include <paths.h>

#include "format/environment.h"
#include "runtime/preload/child.h"
#include "runtime/process.h"
#include "runtime/sys/sys.h"

/* Its value has a 'v' if the recording's variables were added, and a 'p' if the preload was. */
#define MARK_VARIABLE "FLUORO_ADDED"
#define ASAN_VARIABLE "ASAN_OPTIONS"

static const char *const names[] = { RECORDING_VARIABLES };

/* Copies, because a program may overwrite its environment, as to set its title. */
static char settings[COUNT_OF(names)][64], runtime[PATH_MAX];
static struct child_recording recording = { .runtime = runtime };

static const char *value_of(const char *entry, const char *name)
{
	const char *rest = text_after(entry, name);
	return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *environment_get(char *const *environment, const char *name)
{
	for (; environment && *environment; environment++)
		if (value_of(*environment, name))
			return value_of(*environment, name);
	return NULL;
}

static size_t count_entries(char *const *environment)
{
	size_t count = 0;
	while (environment && environment[count])
		count++;
	return count;
}

static bool is_setting(const char *entry)
{
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (value_of(entry, names[i]))
			return true;
	return false;
}

/* Finds libfluoro.so in a list of libraries. Returns its start, or NULL. */
static const char *find_runtime(const char *list, const char **end)
{
	*end = list ? text_find(list, RUNTIME_FILE_NAME) : NULL;
	const char *start = *end;
	while (start && start > list && start[-1] != ':' && start[-1] != ' ')
		start--;
	return start;
}

/* Takes libfluoro.so out of an entry for LD_PRELOAD. False if nothing is left. */
static bool remove_runtime(char *entry)
{
	const char *list = value_of(entry, PRELOAD_VARIABLE), *end;
	char *start = (char *)find_runtime(list, &end);
	if (!start)
		return true;
	if (start == list && !*end)
		return false;
	if (start > list)
		start--;
	else
		end++;
	while ((*start++ = *end++))
		continue;
	return true;
}

static void hide_additions(char **environment, const char *mark)
{
	char **kept = environment, **entry = environment;
	for (; *entry; entry++)
		if (!value_of(*entry, MARK_VARIABLE) &&
		    !(text_find(mark, "v") && is_setting(*entry)) &&
		    (!text_find(mark, "p") || remove_runtime(*entry)))
			*kept++ = *entry;
	while (kept < entry)
		*kept++ = NULL;
}

char **environment_keep(char **environment)
{
	const char *arena = environment_get(environment, ARENA_VARIABLE), *end;
	const char *start = find_runtime(environment_get(environment, PRELOAD_VARIABLE), &end);
	if (!arena || !start || (size_t)(end - start) >= sizeof runtime)
		return environment;
	memcpy(runtime, start, (size_t)(end - start));
	recording.segment = text_number(arena);
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *value = environment_get(environment, names[i]);
		struct text text = text_in(settings[i], sizeof settings[i]);
		if (value)
			text_add_all(&text, TEXT_PARTS(names[i], "=", value));
	}
	const char *mark = environment_get(environment, MARK_VARIABLE);
	size_t size = (count_entries(environment) + 1) * sizeof *environment;
	char **original = mark ? sys_allocate(size) : NULL;
	if (!original)
		return environment;
	memcpy(original, environment, size);
	hide_additions(environment, mark);
	return original;
}

/* What to change in a child's environment. */
struct changes {
	bool add_settings, add_preload, remove_preload, allow_asan, mark;
};

static struct changes plan_changes(const char *path, char *const *given)
{
	const char *arena = environment_get(given, ARENA_VARIABLE), *end;
	bool preloads = find_runtime(environment_get(given, PRELOAD_VARIABLE), &end);
	if (!*runtime)
		return (struct changes){ 0 };
	struct child child = child_inspect(path, &recording);
	if (arena && !text_equal(arena, value_of(settings[0], ARENA_VARIABLE)))
		child.obstacle = "another recorder traces it";
	else if (!arena && environment_get(given, OUTPUT_VARIABLE) && child.file.has_runtime)
		child.obstacle = "it is told to record itself";
	else if (!arena && !child.obstacle && !child.loads_preload && !child.file.has_runtime)
		child.obstacle = "it is statically linked and has an environment of its own, so "
				 "what it runs cannot be followed either";
	bool going_on = process.backend && !process.backend->recorder_is_gone();
	if (going_on && child.obstacle)
		process_warn("not tracing", path, child.obstacle, 0);
	bool follows = going_on && !child.obstacle;
	struct changes changes = {
		.add_settings = follows && !arena,
		.add_preload = follows && !preloads && child.loads_preload,
		.remove_preload = preloads && child.rejects_preload,
	};
	changes.mark = child.loads_preload && (changes.add_settings || changes.add_preload);
	changes.allow_asan = child.file.has_asan_defaults && (preloads || changes.add_preload);
	return changes;
}

static size_t length_or_zero(const char *text)
{
	return text ? text_length(text) : 0;
}

/* Writes "NAME=list:last", and returns it. Either part may be NULL. */
static char *add_list(struct text *text, const char *name, const char *list, const char *last)
{
	char *entry = text->at;
	text_add_all(text, TEXT_PARTS(name, "=", list ? list : "", list && last ? ":" : "", last));
	text->at++;
	return entry;
}

enum { ADDED_ENTRY_LIMIT = COUNT_OF(names) + 3, ADDED_NAMES_SIZE = 128 };

static size_t additions_size(char *const *given)
{
	return ADDED_NAMES_SIZE + text_length(runtime) +
	       length_or_zero(environment_get(given, PRELOAD_VARIABLE)) +
	       length_or_zero(environment_get(given, ASAN_VARIABLE));
}

/* Lists the entries that are new, or that replace a given one, and then a NULL. */
static void list_additions(struct changes changes, char *const *given, struct text text, char **out)
{
	const char *preload = environment_get(given, PRELOAD_VARIABLE);
	for (size_t i = 0; changes.add_settings && i < COUNT_OF(settings); i++)
		if (*settings[i])
			*out++ = settings[i];
	if (changes.add_preload)
		*out++ = add_list(&text, PRELOAD_VARIABLE, preload, runtime);
	if (changes.remove_preload) {
		*out = add_list(&text, PRELOAD_VARIABLE, preload, NULL);
		out += remove_runtime(*out);
	}
	if (changes.allow_asan)
		*out++ = add_list(&text, ASAN_VARIABLE, environment_get(given, ASAN_VARIABLE),
				  ASAN_ANY_ORDER);
	if (changes.mark)
		*out++ = !changes.add_preload   ? MARK_VARIABLE "=v"
			 : changes.add_settings ? MARK_VARIABLE "=vp"
						: MARK_VARIABLE "=p";
	*out = NULL;
}

static bool is_replaced(const char *entry, struct changes changes)
{
	return (changes.add_settings && is_setting(entry)) ||
	       ((changes.add_preload || changes.remove_preload) &&
		value_of(entry, PRELOAD_VARIABLE)) ||
	       (changes.allow_asan && value_of(entry, ASAN_VARIABLE));
}

int environment_for_child(const char *path, char *const *given, environment_runner *run,
			  void *context)
{
	struct changes changes = plan_changes(path, given);
	if (!changes.add_settings && !changes.add_preload && !changes.remove_preload &&
	    !changes.allow_asan)
		return run(context, given);
	size_t count = count_entries(given), size = additions_size(given);
	char **environment = __builtin_alloca((count + ADDED_ENTRY_LIMIT + 1) * sizeof(char *));
	char **end = environment;
	for (size_t i = 0; i < count; i++)
		if (!is_replaced(given[i], changes))
			*end++ = given[i];
	list_additions(changes, given, text_in(__builtin_alloca(size), size), end);
	return run(context, environment);
}

/* A quote takes four bytes inside quotes. */
enum { QUOTED_SIZE_FACTOR = 4 };

size_t environment_command_size(const char *command, char *const *given)
{
	enum { COMMAND_SIZE_LIMIT = 32768 };
	struct changes changes =
		command ? plan_changes(_PATH_BSHELL, given) : (struct changes){ 0 };
	if (!changes.mark)
		return 0;
	size_t size = QUOTED_SIZE_FACTOR * (text_length(command) + additions_size(given)) +
		      sizeof settings + ADDED_NAMES_SIZE;
	if (size <= COMMAND_SIZE_LIMIT)
		return size;
	process_warn("not tracing", "a shell command",
		     "it has an environment of its own, and is too long", 0);
	return 0;
}

static void add_quoted(struct text *text, const char *word)
{
	text_add(text, " '");
	for (; *word; word++)
		text_add(text, *word == '\'' ? "'\\''" : (const char[]){ *word, '\0' });
	text_add(text, "'");
}

void environment_wrap_command(const char *command, char *const *given, char *out, size_t size)
{
	char *additions[ADDED_ENTRY_LIMIT + 1];
	size_t room = additions_size(given);
	list_additions(plan_changes(_PATH_BSHELL, given), given,
		       text_in(__builtin_alloca(room), room), additions);
	struct text text = text_in(out, size);
	for (char **entry = additions; *entry; entry++) {
		text_add(&text, "export");
		add_quoted(&text, *entry);
		text_add(&text, "; ");
	}
	text_add(&text, "exec " _PATH_BSHELL " -c");
	add_quoted(&text, command);
	text_add(&text, " sh");
}
