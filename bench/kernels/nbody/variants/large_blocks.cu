#pragma kernhone when grid.x * block.x >= n
#pragma kernhone launch nbody<<<ceil_div(n, 1024), 1024>>>(n, bodies, acceleration)
