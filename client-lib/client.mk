# libdelayq, the delayq command and the examples.

VERSION := $(shell sed -n 's/^.define DELAYQ_VERSION "\(.*\)"/\1/p' client-lib/include/delayq.h)
SONAME := libdelayq.so.1

CLIENT_TLS := $(if $(filter no,$(TLS)),,openssl)
CLIENT_PACKAGES := hiredis libevent_extra libevent_core $(CLIENT_TLS)
CLIENT_CPPFLAGS = -Iclient-lib/include $(call package_cflags,$(CLIENT_PACKAGES)) $(if $(CLIENT_TLS),-DDELAYQ_TLS)
CLIENT_LIBS = $(call package_libs,$(CLIENT_PACKAGES))
CLI_PACKAGES := glib-2.0 jansson

STATIC_LIBRARY := $(BUILD)/libdelayq.a
SHARED_LIBRARY := $(BUILD)/$(SONAME)
CLI := $(BUILD)/delayq
EXAMPLES := $(patsubst %.c,$(BUILD)/%,$(wildcard client-lib/examples/*.c))

all: $(STATIC_LIBRARY) $(SHARED_LIBRARY) $(CLI) $(EXAMPLES)

$(BUILD)/client-lib/src/%.o: PART_FLAGS = -Iclient-lib/src $(CLIENT_CPPFLAGS) -fPIC -fvisibility=hidden
$(BUILD)/client-lib/cli/%.o: PART_FLAGS = -Iclient-lib/cli -Iclient-lib/include $(call package_cflags,$(CLI_PACKAGES))
$(BUILD)/client-lib/examples/%.o: PART_FLAGS = -Iclient-lib/include

$(BUILD)/client-lib/src/%.tidy: LANGUAGE += -iquote client-lib/src
$(BUILD)/client-lib/cli/%.tidy: LANGUAGE += -iquote client-lib/cli

# One object whose inner names are local, so that the static library too has only delayq_ symbols.
$(BUILD)/libdelayq.o: $(call objects_of,$(call files_under,client-lib/src,*.c))
	$(call step,LINK) $(LD) -r --force-group-allocation -o $@ $^ && objcopy --localize-hidden $@

$(STATIC_LIBRARY): $(BUILD)/libdelayq.o

$(SHARED_LIBRARY): $(BUILD)/libdelayq.o
	$(call step,LINK) $(filter-out -pie,$(LINK)) -shared -Wl,-soname,$(SONAME) -o $@ $^ $(CLIENT_LIBS)
	@ln -sf $(SONAME) $(BUILD)/libdelayq.so

$(CLI): $(call objects_of,$(call files_under,client-lib/cli,*.c)) $(STATIC_LIBRARY)
	$(call step,LINK) $(LINK) -o $@ $^ $(CLIENT_LIBS) $(call package_libs,$(CLI_PACKAGES))

$(EXAMPLES): %: %.o $(STATIC_LIBRARY)
	$(call step,LINK) $(LINK) -o $@ $^ $(CLIENT_LIBS)
