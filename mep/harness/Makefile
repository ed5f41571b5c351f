# make run                   replays kernel.cu on the recorded launches, checks it and times it
# make run KERNEL=mine.cu    does the same for an edited copy of kernel.cu, against the original
NVCC ?= nvcc
ARCH ?= native
KERNEL ?=

include kernel.mk

HARNESS := $(shell find harness -name '*.cpp')
BUILDS := build/original $(if $(KERNEL),build/edited)
COMPILE = mkdir -p $(@D) && $(NVCC) $(KERNEL_FLAGS) -arch=$(ARCH) -cubin -keep -keep-dir $(@D) -o $@ $<

all: build/replay $(foreach build,$(BUILDS),$(ENTRIES:%=$(build)/%.cubin))

run: all
	build/replay $(BUILDS)

build/replay: $(HARNESS:%.cpp=build/%.o)
	$(NVCC) -cudart none -o $@ $^ -ldl -l:libzstd.so.1

build/%.o: %.cpp
	mkdir -p $(@D) && $(NVCC) -std=c++20 -O1 -Iharness -c -o $@ $<

build/original/%.cubin: harness/%.cu kernel.cu
	$(COMPILE) -DKERNEL_FILE='"$(abspath kernel.cu)"'

build/edited/%.cubin: harness/%.cu always
	$(COMPILE) -DKERNEL_FILE='"$(abspath $(KERNEL))"'

clean:
	rm -rf build

.PHONY: all always clean run
