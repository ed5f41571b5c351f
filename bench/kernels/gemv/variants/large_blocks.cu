#pragma kernhone when grid.x * block.x >= rows
#pragma kernhone launch gemv<<<ceil_div(rows, 1024), 1024>>>(rows, cols, alpha, a, x, beta, y)
