// What people write and fortlift does not: unpinned channels, scalar depths, a sliding window in the subview spelling,
// a transposing re-layout, scalar arguments, the task form, and the fifth column. The first object starts a launch.
module {
  aie.device(npu1_5col) {
    %shim = aie.tile(3, 0)
    %mem = aie.tile(4, 1)
    %pe = aie.tile(4, 3)
    %params = aie.buffer(%pe) {sym_name = "params"} : memref<2xi32>
    %total = aie.buffer(%pe) {sym_name = "total"} : memref<1xi32> = dense<0>
    aie.objectfifo @rows(%shim, {%mem}, 2 : i32) : !aie.objectfifo<memref<16xi32>>
    aie.objectfifo @x(%mem dimensionsToStream [<size = 4, stride = 1>, <size = 4, stride = 4>], {%pe}, 2 : i32) : !aie.objectfifo<memref<16xi32>>
    aie.objectfifo.link [@rows] -> [@x] ([] [])
    aie.objectfifo @z(%pe, {%shim}, 2 : i32) : !aie.objectfifo<memref<16xi32>>
    func.func private @combine(memref<16xi32>, memref<16xi32>, memref<16xi32>, memref<1xi32>, i32, f32)
    %core = aie.core(%pe) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %forever = arith.constant 9223372036854775807 : index
      %scale = arith.constant 1.000000e+03 : f32
      %two = arith.constant 2 : i32
      scf.for %launch = %c0 to %forever step %c1 {
        %start = aie.objectfifo.acquire @x(Consume, 1) : memref<16xi32>
        %count = memref.load %params[%c1] : memref<2xi32>
        %trips = arith.index_cast %count : i32 to index
        %last = scf.for %i = %c0 to %trips step %c1 iter_args(%weight = %two) -> (i32) {
          %window = aie.objectfifo.acquire @x(Consume, 2) : !aie.objectfifosubview<memref<16xi32>>
          %older = aie.objectfifo.subview.access %window[0] : !aie.objectfifosubview<memref<16xi32>> -> memref<16xi32>
          %newer = aie.objectfifo.subview.access %window[1] : !aie.objectfifosubview<memref<16xi32>> -> memref<16xi32>
          %z = aie.objectfifo.acquire @z(Produce, 1) : memref<16xi32>
          func.call @combine(%older, %newer, %z, %total, %weight, %scale) : (memref<16xi32>, memref<16xi32>, memref<16xi32>, memref<1xi32>, i32, f32) -> ()
          aie.objectfifo.release @z(Produce, 1)
          aie.objectfifo.release @x(Consume, 1)
          %is_early = arith.cmpi ult, %i, %c1 : index
          %next = scf.if %is_early -> (i32) {
            %doubled = arith.muli %weight, %two : i32
            scf.yield %doubled : i32
          } else {
            %lowered = arith.subi %weight, %count : i32
            scf.yield %lowered : i32
          }
          scf.yield %next : i32
        }
        aie.objectfifo.release @x(Consume, 1)
      }
      aie.end
    }
    aie.runtime_sequence(%in : memref<64xi32>, %out : memref<48xi32>) {
      aiex.npu.rtp_write(@params, 1, 3)
      %fill = aiex.dma_configure_task_for @rows {
        aie.dma_bd(%in : memref<64xi32>, 0, 64)
        aie.end
      }
      %drain = aiex.dma_configure_task_for @z {
        aie.dma_bd(%out : memref<48xi32> offset = 0 len = 48 sizes = [1, 1, 16, 3] strides = [0, 0, 3, 1])
        aie.end
      } {issue_token = true}
      aiex.dma_start_task(%fill)
      aiex.dma_start_task(%drain)
      aiex.dma_await_task(%drain)
      aiex.dma_free_task(%fill)
    }
  }
}
