//! Generators that the tests share.
#![allow(dead_code)]

use latentmix::*;

/// Binary items on which each class has its own pattern of high and low probabilities.
pub fn patterned(classes: usize, items: usize) -> Items {
    Categorical::binary(&Matrix::from_fn(
        classes,
        items,
        |class, item| if (item + class) % classes == 0 { 0.85 } else { 0.2 },
    ))
    .into()
}

pub fn lca(proportions: &[f64], items: usize) -> LcaParameters {
    LcaParameters { membership: proportions.to_vec().into(), items: patterned(proportions.len(), items) }
}

pub fn gom(alpha: &[f64], items: usize) -> GomParameters {
    GomParameters { alpha: alpha.to_vec(), items: patterned(alpha.len(), items), method: GomMethod::Ml }
}

/// Two factors of three items each, with the first class at the origin and each later one three units on.
pub fn fmm(proportions: &[f64]) -> FmmParameters {
    let classes = proportions.len();
    let loadings =
        Matrix::from_fn(6, 2, |item, factor| if item / 3 == factor { [1.0, 0.8, -0.6][item % 3] } else { 0.0 });
    let covariance = Matrix::from_fn(2, 2, |a, b| if a == b { 1.0 } else { 0.3 });
    FmmParameters {
        membership: proportions.to_vec().into(),
        loadings: vec![loadings; classes],
        intercepts: Matrix::from_fn(classes, 6, |_, item| item as f64),
        residual_variances: Matrix::filled(classes, 6, 0.4),
        factors: Gaussian {
            means: Matrix::from_fn(classes, 2, |class, _| 3.0 * class as f64),
            spread: Spread::Covariances(vec![covariance; classes]),
        },
    }
}

pub fn draw(truth: &impl Parameters, rows: usize) -> Responses {
    truth.sample(Rows::Random(rows), 7).unwrap().responses
}

pub fn data(truth: &impl Parameters, rows: usize) -> Data {
    Data::new(draw(truth, rows)).unwrap()
}

pub fn starts(count: usize) -> Search {
    Search { starts: Some(count), ..Search::default() }
}

/// The largest difference between two models' tables.
pub fn distance(a: &impl Parameters, b: &impl Parameters) -> f64 {
    assert_eq!(a.table().len(), b.table().len());
    a.table().iter().zip(b.table()).map(|(a, b)| (a.value - b.value).abs()).fold(0.0, f64::max)
}

/// Every pattern of this many binary items.
pub fn all_patterns(items: usize) -> Data {
    let rows: Vec<Vec<u8>> =
        (0..1u32 << items).map(|bits| (0..items).map(|item| (bits >> item & 1) as u8).collect()).collect();
    Data::new(Responses::categorical(&rows).unwrap()).unwrap()
}
