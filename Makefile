# make              builds the server, the library and the delayq command, into build/
# make test         builds and runs the tests
# make lint         runs clang-format, clang-tidy and shellcheck, and looks for circles of calls
# make format       rewrites the C files in the project's style
# make docs         rewrites conf/delayq.conf, the tables of settings and the man pages from --help
# make install      installs under PREFIX (/usr/local), within DESTDIR; make uninstall undoes it
# make deb          builds a Debian package
# make clean        removes what was built
#
# These can be set on the command line:
#
# BUILD=DIR         where everything goes
# CC, CFLAGS, CPPFLAGS, LDFLAGS
# SANITIZE=LIST     for -fsanitize, such as address,undefined or thread
# TLS=no            leaves out OpenSSL
# POSTGRES=no       leaves out libpq
# WERROR=1          makes warnings errors
# LTO=              turns off link-time optimisation
# V=1               shows each command in full

BUILD ?= build
# Packing neighbouring fields into vectors makes loads wait for the stores before them.
CFLAGS ?= -O3 -fno-tree-slp-vectorize -g
TLS ?= yes
POSTGRES ?= yes
PKG_CONFIG ?= pkg-config

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean

# Libraries' headers count as system headers, so that warnings are about this project alone.
package_cflags = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1)))
package_libs = $(shell $(PKG_CONFIG) --libs $(1))
files_under = $(sort $(shell find $(wildcard $(1)) -name node_modules -prune -o -name '$(2)' -print))
objects_of = $(patsubst %.c,$(BUILD)/%.o,$(1))
step = $(if $(V),,@printf '  %-6s %s\n' $(1) $@;) mkdir -p $(@D);

SERVER_PACKAGES := libevent_core libevent_extra glib-2.0 libxxhash \
	$(if $(filter no,$(TLS)),,libevent_openssl openssl) $(if $(filter no,$(POSTGRES)),,libpq)
SERVER_CPPFLAGS := -Iserver $(call package_cflags,$(SERVER_PACKAGES))
SERVER_LIBS := $(call package_libs,$(SERVER_PACKAGES)) -lm

LANGUAGE := -std=c11 -D_GNU_SOURCE -pthread
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wvla $(if $(WERROR),-Werror)

ifdef SANITIZE
GUARDS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
else
GUARDS := -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection
# Fat objects, which only gcc makes, let the many test programs link without optimising again.
LTO ?= $(if $(findstring clang,$(shell $(CC) --version)),,-flto=auto -ffat-lto-objects)
endif

COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(GUARDS) -fPIE $(CPPFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(GUARDS) $(CFLAGS) -pie -Wl,-z,relro,-z,now,--as-needed $(LDFLAGS)

SERVER := $(BUILD)/delayq-server
SERVER_MAIN := $(BUILD)/server/main.o
LEFT_OUT := server/main.c server/net/$(if $(filter no,$(TLS)),tls.c,no_tls.c) \
	server/log/$(if $(filter no,$(POSTGRES)),postgres/%,no_postgres.c)
SERVER_SOURCES := $(filter-out $(LEFT_OUT),$(call files_under,server,*.c))
WEB_FILES := $(sort $(wildcard server/http/web/*))
SERVER_OBJECTS := $(call objects_of,$(SERVER_SOURCES)) $(BUILD)/web.o
SERVER_ARCHIVE := $(BUILD)/server.a

all: $(SERVER)

$(SERVER): $(SERVER_MAIN) $(SERVER_OBJECTS)
	$(call step,LINK) $(LINK) $(LTO) -o $@ $^ $(SERVER_LIBS)

# A test links this, and so gets only the modules that it uses.
$(SERVER_ARCHIVE): $(SERVER_OBJECTS)

$(BUILD)/server/%.o: PART_FLAGS = $(SERVER_CPPFLAGS) $(LTO)

$(BUILD)/%.o: %.c $(BUILD)/flags
	$(call step,CC) $(COMPILE) $(PART_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/web.o: scripts/embed server/http/assets.h server/http/web $(WEB_FILES) $(BUILD)/flags
	$(call step,CC) scripts/embed $(WEB_FILES) >$(@:.o=.c) && $(COMPILE) -Iserver -c -o $@ $(@:.o=.c)

$(BUILD)/%.a:
	$(call step,AR) rm -f $@ && $(AR) qcs $@ $^

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: export FLAGS = $(COMPILE) $(LINK) $(LTO) $(TLS) $(POSTGRES)
$(BUILD)/flags: FORCE
	@mkdir -p $(@D); echo "$$FLAGS" | cmp -s - $@ || echo "$$FLAGS" >$@

.PHONY: FORCE

clean:
	rm -rf $(BUILD)

include client-lib/client.mk
include scripts/install.mk
include tests/tests.mk

-include $(patsubst %.c,$(BUILD)/%.d,$(call files_under,server client-lib tests,*.c))

C_FILES = $(call files_under,server client-lib tests,*.[ch])
SHELL_FILES = .ci/run $(wildcard conf/debian/*) $(shell grep -rlI '^.!/usr/bin/env bash' scripts tests --exclude-dir=node_modules)
TIDY_STAMPS = $(patsubst %.c,$(BUILD)/%.tidy,$(filter %.c,$(C_FILES)))

.PHONY: lint format

$(BUILD)/%.tidy: %.c .clang-tidy $(filter %.h,$(C_FILES))
	$(call step,TIDY) clang-tidy --quiet $< -- $(LANGUAGE) $(TEST_CPPFLAGS) 2>$@.log && touch $@

lint: $(TIDY_STAMPS) $(SERVER_OBJECTS)
	@scripts/find-circles $(SERVER_OBJECTS)
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck --external-sources $(SHELL_FILES)

format:
	@clang-format -i $(C_FILES)
