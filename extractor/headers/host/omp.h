// Stands in for the host compiler's own <omp.h>, which Clang does not look for.
#pragma once

extern "C" {
typedef struct {
  int state;
} omp_lock_t;

int omp_get_max_threads();
int omp_get_num_procs();
int omp_get_num_threads();
int omp_get_thread_num();
int omp_in_parallel();
double omp_get_wtick();
double omp_get_wtime();
void omp_set_dynamic(int);
void omp_set_nested(int);
void omp_set_num_threads(int);
void omp_init_lock(omp_lock_t*);
void omp_destroy_lock(omp_lock_t*);
void omp_set_lock(omp_lock_t*);
void omp_unset_lock(omp_lock_t*);
}
