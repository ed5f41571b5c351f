#pragma once

namespace kernhone {

// PTX, so that the driver alone can build it, for any GPU.
// `gate` holds a stream until the host sets a flag, or for 50 ms: a launch that waits for the GPU, as one
// that enlarges the stack does, would otherwise never return.
// `differ` sets a flag unless two arrays of 16-byte words are the same.
inline constexpr const char* helper_kernels = R"(
.version 6.3
.target sm_60
.address_size 64

.visible .entry idle() {
  ret;
}

.visible .entry gate(.param .u64 flag) {
  .reg .u64 %at, %until, %now;
  .reg .u32 %open;
  .reg .pred %wait;
  ld.param.u64 %at, [flag];
  mov.u64 %until, %globaltimer;
  add.u64 %until, %until, 50000000;
again:
  ld.volatile.global.u32 %open, [%at];
  mov.u64 %now, %globaltimer;
  setp.eq.u32 %wait, %open, 0;
  setp.lt.and.u64 %wait, %now, %until, %wait;
  @%wait bra again;
  ret;
}

.visible .entry differ(.param .u64 first, .param .u64 second, .param .u64 bytes, .param .u64 flag) {
  .reg .u64 %a, %b, %at, %end, %step, %pa, %pb, %a0, %a1, %b0, %b1, %bits, %out;
  .reg .u32 %block, %blocks, %threads, %thread;
  .reg .pred %stop;
  ld.param.u64 %a, [first];
  ld.param.u64 %b, [second];
  ld.param.u64 %end, [bytes];
  ld.param.u64 %out, [flag];
  mov.u32 %block, %ctaid.x;
  mov.u32 %blocks, %nctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %block, %threads, %thread;
  mul.wide.u32 %at, %thread, 16;
  mul.lo.u32 %threads, %threads, %blocks;
  mul.wide.u32 %step, %threads, 16;
  mov.u64 %bits, 0;
next:
  setp.ge.u64 %stop, %at, %end;
  @%stop bra done;
  add.u64 %pa, %a, %at;
  add.u64 %pb, %b, %at;
  ld.global.v2.u64 {%a0, %a1}, [%pa];
  ld.global.v2.u64 {%b0, %b1}, [%pb];
  xor.b64 %a0, %a0, %b0;
  xor.b64 %a1, %a1, %b1;
  or.b64 %bits, %bits, %a0;
  or.b64 %bits, %bits, %a1;
  add.u64 %at, %at, %step;
  bra next;
done:
  setp.ne.u64 %stop, %bits, 0;
  @%stop st.global.u32 [%out], 1;
  ret;
}
)";

}  // namespace kernhone
