// What a test includes: Catch2, version 2 or 3, and the shared helpers.
#pragma once

// IWYU pragma: begin_exports
#include "tests/support/catch_core.h"
#include "tests/support/command.h"
#include "tests/support/environment.h"
#include "tests/support/files.h"
#include "tests/support/skip.h"
// IWYU pragma: end_exports
