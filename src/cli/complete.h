/* `fluoro --complete WORD...`: tells a shell's completion script what the last word can be. The
 * scripts know no command and no flag, so they cannot disagree with the program. */
#pragma once

#include "cli/command.h"

/* `words` are those after the program's name, and end in NULL. The first line printed is one of:
 *   words      the lines that follow, each a word and perhaps ":description"
 *   files
 *   pids
 *   program N  the words from the Nth on are a command line of their own
 *   nothing */
void complete_print(const struct command *const *commands, size_t command_count, char **words);
