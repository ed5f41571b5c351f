NVCC ?= nvcc
# The driver compiles this architecture's PTX for any later GPU.
ARCH ?= sm_75
NVCCFLAGS ?= -O3

app: main.o solver.o kernels.o
	$(NVCC) -arch=$(ARCH) -o $@ $^

%.o: %.cu kernels.cuh solver.h
	$(NVCC) $(NVCCFLAGS) -arch=$(ARCH) -c -o $@ $<

test: app
	./app --self-test

clean:
	rm -f app *.o

.PHONY: test clean
