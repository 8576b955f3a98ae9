/* The directory that a tool reads. */
#pragma once

#include "log/disk.h"

/* Refuses an argument that is empty or looks like an option. */
bool check_directory_name(const char *path, struct failure *failure);

/* Opens a directory that holds a log, and keeps a server from retiring its segments meanwhile. */
struct disk *source_open(const char *directory, enum disk_access access, struct failure *failure);
