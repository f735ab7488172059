//! The problem: the seven-point Laplacian on a cube, with zero on its boundary.

/// Seven entries a row. One for a neighbour outside the cube has the value zero.
pub struct Poisson {
    pub values: Vec<f32>,
    pub columns: Vec<u32>,
    pub right_side: Vec<f32>,
}

impl Poisson {
    pub fn on_cube(side: u32) -> Self {
        let mut entries = Vec::new();
        for row in 0..side.pow(3) {
            entries.push((6.0, row));
            for stride in [1, side, side * side] {
                let position = row / stride % side;
                entries.push(if position > 0 { (-1.0, row - stride) } else { (0.0, row) });
                entries.push(if position + 1 < side { (-1.0, row + stride) } else { (0.0, row) });
            }
        }
        let (values, columns) = entries.into_iter().unzip();
        let right_side = (0..side.pow(3)).map(|row| (row % 17) as f32 - 8.0).collect();
        Self { values, columns, right_side }
    }

    /// The length of `b - A x` over that of `b`, by a plain loop in double precision.
    pub fn relative_residual(&self, x: &[f32]) -> f64 {
        let rows = self.values.chunks(7).zip(self.columns.chunks(7));
        let (mut residual, mut whole) = (0.0, 0.0);
        for ((values, columns), b) in rows.zip(&self.right_side) {
            let terms = values
                .iter()
                .zip(columns)
                .map(|(a, at)| f64::from(*a) * f64::from(x[*at as usize]));
            residual += (f64::from(*b) - terms.sum::<f64>()).powi(2);
            whole += f64::from(*b).powi(2);
        }
        (residual / whole).sqrt()
    }
}
