# For an NVIDIA GPU: make HIPCC="nvcc -x cu -I FOLDER_WITH_HIP_HEADERS" TARGET=-arch=native
HIPCC ?= hipcc
TARGET ?=

cosine: cosine.hip
	$(HIPCC) -O3 $(TARGET) -o $@ $<

check: cosine
	./cosine

.PHONY: check
