//! One class's likelihood and statistics, a tile at a time.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::gaussian::Normal;
use super::mode::find_mode;
use super::nodes::{Site, Surveyor};
use super::plain::{Placement, Plain, View, exponentiate};
use super::propagation::{Evaluator, Line, propagate};
use super::tables::Tables;
use super::{Dependence, Integration, ItemLayout, Method, ReducedForm};
use crate::numeric::{Sums, Tile, packed};
use crate::{Data, ItemFamily};

/// A site that is integrated exactly, against the standard normal distribution of its nodes.
struct Grid<S: Simd> {
    site: Site,
    evaluator: Evaluator<S>,
    prior: Vec<f64>,
    /// The same with the nodes in the lanes.
    prior_tiles: Vec<Tile<S>>,
    /// Without tables: the posterior at each node, times `total`.
    by_node: Vec<Tile<S>>,
    total: Tile<S>,
}

pub(super) struct Class<'a, S: Simd> {
    pub view: View<'a>,
    /// Every ordinal item and count; or, beside `lines`, those that do not depend on u.
    grid: Option<Grid<S>>,
    pub lines: Vec<Line<S>>,
    /// The posterior of u, unless the grid covers it.
    pub normal: Normal<S>,
    continuous: Vec<usize>,
    /// The counts that depend on u, and the mode that they give it.
    counts: Vec<usize>,
    mode: Normal<S>,
    nominal: Vec<usize>,
    tolerance: f64,
}

impl<'a, S: Simd> Class<'a, S> {
    /// It uses tables where it can, if it is given the number of rows that they would serve. `None` if the form is not
    /// finite.
    #[simd]
    pub fn new(
        simd: S,
        (data, layout): (&'a Data, &'a ItemLayout),
        (form, dependence): (&'a ReducedForm, &Dependence),
        integration: Integration,
        rows_for_tables: Option<usize>,
    ) -> Option<Self> {
        let mut all: Vec<usize> = dependence.directed.iter().flatten().chain(&dependence.flat).copied().collect();
        all.sort_unstable();
        let surveyor = Surveyor::new(layout, form, &all, integration.fineness);
        let (grid, lines) = match integration.method {
            Method::Grid => (surveyor.grid(&all)?, Vec::new()),
            Method::Propagation => (surveyor.point(&dependence.flat), surveyor.lines(&dependence.directed)?),
        };
        let continuous: Vec<usize> = layout.of_family(ItemFamily::Normal).collect();
        let is_count = |item: &usize| layout.families[*item] == ItemFamily::Poisson;
        let counts: Vec<usize> = dependence.directed.iter().flatten().copied().filter(is_count).collect();
        let evaluator = |site: &Site| {
            // Covariates give each row its own z, and continuous answers and counts its own nodes.
            let is_same_for_all = layout.terms == 1 && (continuous.len() + counts.len() == 0 || site.axes.rows() == 0);
            let is_ordinal = site.items.iter().all(|&item| layout.families[item].is_ordinal());
            match rows_for_tables.filter(|_| is_same_for_all && is_ordinal) {
                Some(rows) => Evaluator::Tables(Tables::new(simd, layout, form, site, rows)),
                None => Evaluator::Plain(Plain::new(site)),
            }
        };
        let mut prepared = Vec::with_capacity(lines.len());
        for site in lines {
            let evaluator = evaluator(&site);
            prepared.push(Line::new(simd, site, evaluator));
        }
        Some(Self {
            view: View { data, tile: 0, layout, form },
            grid: if grid.items.is_empty() { None } else { Some(Grid::new(simd, evaluator(&grid), grid)) },
            lines: prepared,
            normal: Normal::new(simd, form.loadings.columns()),
            nominal: layout.of_family(ItemFamily::Nominal).collect(),
            tolerance: integration.tolerance,
            mode: Normal::new(simd, form.loadings.columns()),
            continuous,
            counts,
        })
    }

    /// Each row's log-likelihood in this class. The posteriors are kept for what follows.
    #[simd]
    pub fn evaluate(&mut self, simd: S, tile: usize) -> Tile<S> {
        self.view.tile = tile;
        let (view, mut loglik) = (self.view, Tile::zero(simd));
        self.normal.reset(simd);
        for &item in &self.continuous {
            loglik += self.normal.observe(simd, view, item);
        }
        if !self.counts.is_empty() {
            find_mode(simd, view, &self.counts, &self.normal, &mut self.mode);
        }
        if !self.lines.is_empty() {
            let mode = (!self.counts.is_empty()).then_some(&mut self.mode);
            loglik += propagate(simd, view, &mut self.lines, (&mut self.normal, mode), self.tolerance);
        }
        if let Some(grid) = &mut self.grid {
            loglik += grid.evaluate(simd, view);
        }
        let mut probabilities = view.form.probabilities.as_slice();
        for &item in &self.nominal {
            let own;
            (own, probabilities) = probabilities.split_at(view.data.categories()[item]);
            loglik += Tile::from_codes(simd, &view.data.codes(tile)[item]).look_up(own).ln();
        }
        loglik
    }

    /// Adds the statistics of the tile that was last evaluated, from `first` on, and the counts of the nominal items'
    /// categories from `first_count` on.
    #[simd]
    pub fn gather(&mut self, simd: S, weight: Tile<S>, [first, first_count]: [usize; 2], sums: &mut Sums<S>) {
        let view = self.view;
        sums.add(first, weight);
        for &item in &self.continuous {
            self.normal.gather(simd, view, item, weight, first, sums);
        }
        for line in &mut self.lines {
            line.gather(simd, view, &mut self.normal, weight, (first, &mut *sums));
        }
        if let Some(grid) = &mut self.grid {
            grid.gather(simd, view, weight, first, sums);
        }
        let mut cell = first_count;
        for &item in &self.nominal {
            let codes = Tile::from_codes(simd, &view.data.codes(view.tile)[item]);
            for category in 0..view.data.categories()[item] {
                sums.add(cell, codes.if_index(category, weight));
                cell += 1;
            }
        }
    }

    /// Adds what the tables have counted over all tiles.
    #[simd]
    pub fn finish(&self, simd: S, first: usize, sums: &mut Sums<S>) {
        for line in &self.lines {
            line.finish(simd, self.view, first, sums);
        }
        if let Some(Grid { site, evaluator: Evaluator::Tables(tables), .. }) = &self.grid {
            tables.finish(simd, self.view.layout, self.view.form, site, first, sums);
        }
    }

    /// Makes `normal` hold the posterior's moments, whatever the method. The class must have no tables.
    #[inline(always)]
    pub fn find_moments(&mut self, simd: S) {
        let Some(Grid { site, by_node, total, .. }) = self.grid.as_ref().filter(|grid| grid.site.axes.rows() > 0)
        else {
            return;
        };
        let (Normal { mean, covariance, .. }, u) = (&mut self.normal, site.axes.transpose().times(&site.nodes));
        covariance.fill(Tile::zero(simd));
        for a in 0..mean.len() {
            mean[a] = Tile::zero(simd).combine(by_node, u.row(a)) / *total;
            for b in 0..=a {
                let products: Vec<f64> = u.row(a).iter().zip(u.row(b)).map(|(x, y)| x * y).collect();
                covariance[packed(a, b)] = Tile::zero(simd).combine(by_node, &products) / *total - mean[a] * mean[b];
            }
        }
    }
}

impl<S: Simd> Grid<S> {
    #[inline(always)]
    fn new(simd: S, evaluator: Evaluator<S>, site: Site) -> Self {
        let (prior, zero) = (site.prior(), Tile::zero(simd));
        let mut prior_tiles = Vec::with_capacity(site.tiles());
        for shares in prior.as_chunks().0 {
            prior_tiles.push(Tile::load(simd, shares));
        }
        let by_node = vec![zero; if matches!(evaluator, Evaluator::Plain(_)) { site.count } else { 0 }];
        Self { site, evaluator, prior, prior_tiles, by_node, total: zero }
    }

    #[inline(always)]
    fn evaluate(&mut self, simd: S, view: View) -> Tile<S> {
        let ln_divisor;
        match &mut self.evaluator {
            Evaluator::Tables(tables) => {
                (self.total, ln_divisor) = tables.fill(simd, view.data, view.tile, &self.site, &self.prior_tiles);
            }
            Evaluator::Plain(plain) => {
                plain.fill(simd, view, &self.site, Placement::standard(simd), &mut self.by_node);
                ln_divisor = exponentiate(&mut self.by_node);
                self.total = Tile::zero(simd);
                for (posterior, &share) in self.by_node.iter_mut().zip(&self.prior) {
                    *posterior = *posterior * share;
                    self.total += *posterior;
                }
            }
        }
        self.total.ln() + ln_divisor
    }

    #[inline(always)]
    fn gather(&mut self, simd: S, view: View, weight: Tile<S>, first: usize, sums: &mut Sums<S>) {
        let per_total = weight / self.total;
        match &mut self.evaluator {
            Evaluator::Tables(tables) => tables.count(simd, per_total),
            Evaluator::Plain(plain) => {
                for posterior in &mut self.by_node {
                    *posterior *= per_total;
                }
                for (place, &item) in self.site.items.iter().enumerate() {
                    let weights = (Placement::standard(simd), self.by_node.as_slice());
                    let scores = plain.gather(simd, view, (&self.site, place), weights, (first, &mut *sums));
                    self.site.add_along_axes(&scores.along, first + view.layout.loading_stat(item), sums);
                }
            }
        }
    }
}
