/* Words the warnings for patterns that match nothing, each with the names that are nearest to it.
 */
#pragma once

#include "record/policy/patch_policy.h"

/* `so_far` says that the program may yet load something that matches. For the caller to free. */
string_vec unmatched_warnings(const struct patch_policy *policy, bool so_far, bool is_patching);
