#pragma once

namespace kernhone {

// The two kinds of child process that a Runner starts, each returning its exit status.
// An illegal address leaves a GPU's context unusable, and a kernel that never returns can only be stopped
// from outside, so kernels run in a child. So do compilers, which a variant can hang or crash as well.
int serve_questions();
int serve_compilation();

}  // namespace kernhone
