/* Reads text that was saved as UTF-16, as Windows PowerShell's > saves it, like any other. */
#pragma once

#include <stdio.h>

/* Takes over `file`. If it starts with a UTF-16 byte order mark, the result gives it as UTF-8. */
FILE *utf16_as_utf8(FILE *file);
