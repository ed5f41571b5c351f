# make run                   replays kernel.cu on the recorded launches, checks it and times it
# make run KERNEL=mine.cu    does the same for an edited copy of kernel.cu, against the original
# A HIP kernel takes PLATFORM=hip for AMD, with ARCH=gfx90a if there is no GPU to ask, or PLATFORM=cuda.
NVCC ?= nvcc
HIPCC ?= hipcc
ARCH ?= native
KERNEL ?=
include kernel.mk

ifeq ($(PLATFORM),cuda)
ENDING := cubin
HOST := $(NVCC)
LINK := $(NVCC) -cudart none
OWN := devices/cuda/gpu devices/cuda/memory devices/cuda/anchors kernel/cuda_driver
COMPILE = $(NVCC) $(KERNEL_FLAGS) -Iharness/mapping -arch=$(ARCH) -cubin -keep -keep-dir $(@D) -o $@ $< \
  -DKERNEL_FILE='"$(1)"'
else ifeq ($(PLATFORM),hip)
ENDING := co
OWN := devices/hip/gpu devices/cuda/anchors kernel/hip_library
COMPILE = cd $(@D) && $(HIPCC) $(HIP_FLAGS) $(addprefix --offload-arch=,$(filter-out native,$(ARCH))) --genco \
  -save-temps -o $*.co ../../$< -DKERNEL_FILE='"$(1)"' && mv $*-hip-amdgcn-*.s $*.s
else
ENDING := cl
OWN := devices/opencl/compile devices/opencl/context devices/opencl/device kernel/opencl_library
COMPILE = cat $< '$(1)' > $@
endif

HOST ?= $(CXX)
LINK ?= $(HOST)
HARNESS := $(OWN:%=harness/%.cpp) harness/mep/harness/on_$(PLATFORM).cpp harness/mep/harness/main.cpp \
  harness/kernel/type.cpp $(wildcard harness/*.cpp harness/replay/*.cpp harness/support/*.cpp)
BUILDS := build/original $(if $(KERNEL),build/edited)

all: build/replay $(foreach build,$(BUILDS),$(ENTRIES:%=$(build)/%.$(ENDING)))

run: all
	build/replay $(BUILDS)

build/replay: $(HARNESS:%.cpp=build/%.o)
	$(LINK) -o $@ $^ -ldl -l:libzstd.so.1

build/%.o: %.cpp
	mkdir -p $(@D) && $(HOST) -std=c++20 -O1 -Iharness -c -o $@ $<

build/original/%.$(ENDING): harness/%.cu kernel.cu
	mkdir -p $(@D) && $(call COMPILE,$(abspath kernel.cu))

build/edited/%.$(ENDING): harness/%.cu always
	mkdir -p $(@D) && $(call COMPILE,$(abspath $(KERNEL)))

clean:
	rm -rf build

.PHONY: all always clean run
