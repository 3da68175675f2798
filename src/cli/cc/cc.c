/* `fluoro cc` and `fluoro c++` run clang with the user's arguments, plus the flags that put sleds
 * in every function and link the runtime. The arguments are scanned only to learn what is being
 * built, and for which CPU. */
#include <fnmatch.h>
#include <unistd.h>

#include "cli/cc/compiler.h"
#include "cli/command.h"
#include "cli/installed.h"
#include "sites/compiler_bugs.h"
#include "target.h"

typedef VEC(const char *) word_vec;

static bool matches(const char *word, const char *const *patterns)
{
	for (; *patterns; patterns++)
		if (!fnmatch(*patterns, word, 0))
			return true;
	return false;
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define MATCHES(word, ...) matches(word, WORDS(__VA_ARGS__))

/* Adds flags, up to the first NULL, that clang must not warn about if they go unused. */
static void add_optional(word_vec *line, const char *const *words)
{
	vec_push(line, "--start-no-unused-arguments");
	for (; *words; words++)
		vec_push(line, *words);
	vec_push(line, "--end-no-unused-arguments");
}

/* What the user's arguments ask clang to make. */
struct clang_job {
	bool has_input, stops_early, is_library, is_partial, has_runtime, is_bare, uninstrumented;
	bool is_position_independent, uses_gold, collects_sections;
	const struct arch_ops *arch; /* NULL for a CPU that has no port */
};

static struct clang_job read_job(char **words)
{
	struct clang_job job = { .arch = &TARGET_OPS };
	for (; *words; words++) {
		const char *word = *words;
		if (MATCHES(word, "--target=*"))
			job.arch = arch_for_triple(strchr(word, '=') + 1);
		else if (MATCHES(word, "-target") && words[1])
			job.arch = arch_for_triple(words[1]);
		if (MATCHES(word, "-o", "-x", "-I", "-L", "-D", "-U", "-M[FTQ]", "-target",
			    "-include", "-isystem", "-iquote", "-idirafter", "-isysroot",
			    "--sysroot", "-mllvm", "-Xclang") &&
		    words[1]) {
			job.stops_early |= MATCHES(*++words, "c-header", "c++-header");
			continue;
		}
		job.has_input |= MATCHES(word, "[!-]*", "-", "-l*");
		job.stops_early |= MATCHES(word, "-[cSEM]", "-MM", "-fsyntax-only", "--precompile",
					   "--analyze", "[!-]*.h", "[!-]*.hpp");
		job.is_library |= MATCHES(word, "-shared", "--shared");
		job.is_position_independent |= MATCHES(word, "-fPIC", "-fpic");
		if (MATCHES(word, "-fuse-ld=*", "--ld-path=*"))
			job.uses_gold = MATCHES(word, "*gold");
		job.collects_sections |= MATCHES(word, "*[!o]-gc-sections*", "-gc-sections");
		job.is_partial |= MATCHES(word, "-r");
		job.is_bare |=
			MATCHES(word, "-nostdlib", "-nodefaultlibs", "-nostartfiles", "-nolibc");
		job.has_runtime |= MATCHES(word, "*libfluoro.a", "*libfluoro.a,*", "-lfluoro");
		if (MATCHES(word, "-fxray-instrument", "-fno-xray-instrument"))
			job.uninstrumented = word[2] == 'n';
	}
	return job;
}

/* Another CPU's runtime is installed in a folder named after its triple. */
static char *find_archive(const struct arch_ops *arch, const char *name, struct error *err)
{
	if (arch == &TARGET_OPS)
		return installed_path(name, err);
	if (!arch) {
		error_set(err, ERROR_USAGE, "Fluoro has no runtime for that target");
		return NULL;
	}
	char *foreign = concat(arch->triple, "/", name, NULL), *path = installed_path(foreign, err);
	if (!path)
		error_set(err, ERROR_OS,
			  "the runtime for %s is not installed: there is no %s under Fluoro's "
			  "prefix (docs/ports.md says how to build it)",
			  arch->name, foreign);
	free(foreign);
	return path;
}

/* Adds flags that work around clang's bugs. They come after the user's, so as to override them. */
static void avoid_bugs(word_vec *line, const struct clang_job *job)
{
	for (const struct compiler_bug *bug = job->arch ? job->arch->bugs : NULL;
	     bug && bug->effect; bug++) {
		if (bug->needs_fixed_address && (job->is_library || job->is_position_independent)) {
			say("warning: on %s, %s unless it is being traced", job->arch->name,
			    bug->effect);
			continue;
		}
		char *flags = compiler_bug_flags(bug);
		say("adding %s: on %s, %s", flags, job->arch->name, bug->effect);
		free(flags);
		_Static_assert(COUNT_OF(bug->flags) == 2, "every flag must be passed on");
		add_optional(line, WORDS(bug->flags[0], bug->flags[1]));
	}
}

static bool add_runtime(word_vec *line, const struct clang_job *job, struct error *err)
{
	bool events_only = job->is_library || job->is_bare;
	if (job->has_runtime || job->is_partial)
		return true;
	char *archive = find_archive(
		job->arch, events_only ? "lib/libfluoro-events.a" : "lib/libfluoro.a", err);
	/* Freestanding code for another CPU is linked without the archive, if there is none. */
	if (!archive && job->is_bare && job->arch != &TARGET_OPS)
		return true;
	const char *words[] = { events_only ? "--no-whole-archive" : "--whole-archive", archive,
				"--no-whole-archive" };
	/* -Xlinker keeps an earlier -x from applying to the archive. */
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		vec_push(line, "-Xlinker");
		vec_push(line, words[i]);
	}
	return archive;
}

static bool run_clang(struct args *args, struct error *err)
{
	char *compiler = compiler_find(args->command == &cxx_command, err);
	if (!compiler)
		return false;
	char **words = dupargv(args->operands - 1);
	int count = (int)args->count + 1;
	expandargv(&count, &words);
	struct clang_job job = read_job(words + 1);
	freeargv(words);
	bool links = job.has_input && !job.stops_early;
	word_vec line = { 0 };
	vec_push(&line, compiler);
	char *headers = installed_path("include", err);
	if (job.has_input && headers)
		add_optional(&line, WORDS("-idirafter", headers));
	if (job.has_input && !job.uninstrumented) {
		const char *no_deps = NULL;
		if (links) /* clang 15 changed the spelling, and each rejects the other's */
			no_deps = compiler_version(compiler) == 14 ? "-fnoxray-link-deps"
								   : "-fno-xray-link-deps";
		add_optional(&line,
			     WORDS("-fxray-instrument", "-fxray-instruction-threshold=1", no_deps));
	}
	for (size_t i = 0; i < args->count; i++)
		vec_push(&line, args->operands[i]);
	if (job.has_input && !job.uninstrumented)
		avoid_bugs(&line, &job);
	if (links && !job.uninstrumented && job.uses_gold && job.collects_sections) {
		say("adding -Wl,--no-gc-sections: gold would discard the list of sleds");
		vec_push(&line, "-Wl,--no-gc-sections");
	}
	if (!links || add_runtime(&line, &job, err)) {
		vec_push(&line, NULL);
		execv(compiler, (char **)line.items);
		error_set_os(err, "cannot run %s", compiler);
	}
	vec_free(&line);
	free(headers);
	free(compiler);
	return false;
}

const struct command cc_command = {
	.name = "cc",
	.operands = "CLANG-ARGUMENTS...",
	.summary = "Compile and link C with clang, ready to be traced",
	.example = "make CC=fluoro-cc CXX=fluoro-c++",
	.style = OPERANDS_ONLY,
	.run = run_clang,
};

const struct command cxx_command = {
	.name = "c++",
	.operands = "CLANG-ARGUMENTS...",
	.summary = "The same for C++",
	.example = "fluoro c++ -O2 -g prog.cpp -o prog",
	.style = OPERANDS_ONLY,
	.run = run_clang,
};
